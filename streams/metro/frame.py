"""What the leader estimates about the metro each minute, as the board needs it."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from streams.domain.outputs.records.base import Status
from streams.engine.frames import Frame, Frames

Lack = Literal["network", "capacities", "trips"]


class Site(msgspec.Struct, gc=False):
    """A station of the network."""

    name: str
    x: float
    y: float
    crowding: float | None
    crowding_ahead: float | None
    held_outside: int | None = None
    held_outside_ahead: int | None = None
    put_off: int | None = None
    put_off_ahead: int | None = None
    no_path: int | None = None
    no_path_ahead: int | None = None


class Section(msgspec.Struct, gc=False):
    """One direction between neighbouring stations. Its figures are estimates."""

    origin: str
    destination: str
    line: str
    closed: bool
    flow: Annotated[int | None, Meta(description="People an hour, now.")]
    flow_ahead: Annotated[int | None, Meta(description="The most in the next hour.")]
    load: Annotated[float | None, Meta(description="The flow, over what the trains can carry.")]
    load_ahead: float | None
    waiting: Annotated[int | None, Meta(description="On its platform now, just before a train.")] = None
    waiting_ahead: int | None = None
    left_behind: Annotated[int | None, Meta(description="By a full train there, in 15 minutes.")] = None
    left_behind_ahead: int | None = None
    wait_minutes: Annotated[float | None, Meta(description="Of those who board there now.")] = None
    wait_minutes_ahead: float | None = None
    platform_capacity: int | None = None


class PeriodNow(msgspec.Struct):
    """The operating period in force on a line, or on the network."""

    subject: Annotated[str, Meta(description="A line, or `network`.")]
    start: str
    end: str
    level: int
    levels: int
    headway_s: Annotated[
        int | None, Meta(description="What the fullest section needs now; with no live load, the plan's.")
    ]
    planned_headway_s: int | None = None


class TapFrame(Frame, kw_only=True):
    """The metro's forecasts and estimates at one minute, stored for the board. Its arrays go with `stations`.

    `bands` is [quantile, step, each station and then the network, measure]. `trips` is [origin, destination] for
    the last half hour, among the stations whose numbers are in `trip_stations`. Both are absent with no estimate.
    """

    stations: list[str]
    forecast_status: list[Status]
    inside: int | None
    lacks: list[Lack] = []
    sites: list[Site] = []
    sections: list[Section] = []
    periods: list[PeriodNow] = []


FRAMES = Frames("taps", TapFrame, every_minutes=5)
