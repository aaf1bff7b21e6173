"""How full the trains and stations are. Gates see no trains, so all of it is an estimate."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from streams.domain.outputs.records.base import Record, Time

Factors = Annotated[
    list[float | None] | None,
    Meta(description="People over capacity in each step; null where that is unknown, or no trains run."),
]


class SectionLoad(msgspec.Struct, gc=False):
    """The people on one section, in one direction, in each step."""

    first: str = field(name="from")
    last: str = field(name="to")
    people: Annotated[
        list[int], Meta(description="Who would ride from `from` in each step, if trains had room.")
    ]
    load_factor: Factors
    closed: Annotated[bool, Meta(description="It is closed now.")]
    carried: Annotated[list[int], Meta(description="Who do ride.")] = []
    waiting: Annotated[list[int], Meta(description="The most on its platform at `from` at once.")] = []
    left_behind: Annotated[list[int], Meta(description="Whose first train there has no room for them.")] = []
    wait_minutes: Annotated[
        list[float], Meta(description="How long those who board at the step's end have waited there.")
    ] = []


class StationLoad(msgspec.Struct, gc=False):
    """The people at one station in each step."""

    people: Annotated[list[int], Meta(description="Who enter, leave or change trains in each step.")]
    transfers: list[int]
    crowding: Factors
    waiting: Annotated[list[int], Meta(description="The most on its platforms at once.")] = []
    left_behind: Annotated[list[int], Meta(description="Whose first train has no room for them.")] = []
    held_outside: Annotated[list[int], Meta(description="The most whom an entry limit holds at once.")] = []


class _Loads(Record, kw_only=True, tag_field="kind"):
    topic_name = "forecasts"

    estimate: Literal[True] = True
    time: Annotated[Time, Meta(description="Now. The first step ends here, and the other four follow.")]
    step_minutes: int


class LineLoads(_Loads, kw_only=True, tag="line_loads"):
    """An estimate for each section of a line, by direction. Each replaces the one before with the same id."""

    line: str
    sections: list[SectionLoad]
    busiest: Annotated[
        list[str | None], Meta(description="`from>to` with the most people in each step; null for nobody.")
    ]


class StationLoads(_Loads, kw_only=True, tag="station_loads"):
    """An estimate for each station, and the trips that load no section. Each replaces the one before."""

    stations: dict[str, StationLoad]
    no_path: Annotated[
        dict[str, list[int]],
        Meta(description="By origin: people who can go no further in each step."),
    ]
    put_off: Annotated[
        dict[str, list[int]], Meta(description="Those whom a closure stops, by the station where it does.")
    ] = {}
    off_network: Annotated[
        list[int], Meta(description="Trips from or to a station that the network does not know.")
    ]
    lacks: Annotated[list[str], Meta(description="What the network's description is missing, in words.")]
