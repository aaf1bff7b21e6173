"""Where the network is described, and how its loads are judged."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic_settings import NoDecode

from streams.core.config.base import Code, Mapping, SettingsSection, TimeSpan

Paths = Annotated[
    list[Path], NoDecode, BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given)
]
SpareTrains = Annotated[int, Field(ge=0, le=1000)]


class NetworkFiles(SettingsSection):
    """The files that describe the network, and defaults for what they leave out."""

    files: Paths = Field(
        [],
        description="A folder of tables, one table, a GTFS feed, or a list of those. See [The "
        "network](site/network.md).",
    )
    mapping: Mapping | None = Field(None, description="Other column names, for all of the network's tables.")
    route_types: list[int] = Field(
        [], description="The GTFS route types to read. Unset: all that run on rails."
    )
    train_capacity: float | None = Field(
        None, gt=0, description="People on one train, for lines that give no capacity."
    )
    station_capacity: float | None = Field(
        None, gt=0, description="People an hour, for stations that give no capacity."
    )
    platform_capacity: float | None = Field(
        None, gt=0, description="People on one platform, for stations that give none. Unset: one trainload."
    )


class ClosedSection(TimeSpan):
    """A closure of the track between two stations, which need not be neighbours."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    first: Code = Field(alias="from", description="The station at one end.")
    last: Code = Field(alias="to", description="The station at the other end.")
    line: Code | None = Field(None, description="Needed if several lines go different ways between the two.")
    one_way: bool = Field(False, description="Close only the way from `from` to `to`.")


class ExtraService(TimeSpan):
    """Trains beyond the timetable. They leave `from` evenly between `start` and `end`, and run to `to`."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    first: Code = Field(alias="from", description="The station where they start.")
    last: Code = Field(alias="to", description="Their last station.")
    line: Code | None = Field(None, description="Needed if several lines run there.")
    trains: int = Field(ge=1, le=1000, description="How many.")


class GateLimit(TimeSpan):
    """The most people that a station's gates let in. The rest wait outside."""

    station: Code = Field(description="The station's name.")
    people_per_5_minutes: int = Field(
        ge=0, le=1_000_000, description="The limit. Where limits overlap, the lowest holds."
    )


class Loads(SettingsSection):
    """How trips are loaded on trains, what counts as overloaded, and what advice may use."""

    warn_at: float = Field(0.9, gt=0, le=3, description="The load factor that raises `overload`.")
    gate_walk_s: float = Field(60, ge=0, le=1800, description="The walk between the gates and the platform.")
    transfer_walk_s: float = Field(
        120, ge=0, le=1800, description="The walk between two platforms of a station."
    )
    transfer_penalty_s: float = Field(
        180, ge=0, le=3600, description="What a change of trains feels like, beyond its walk and its wait."
    )
    near_equal_s: float = Field(
        360, ge=0, le=900, description="Paths within this of the best share its trips. 0: the best alone."
    )
    closed: list[ClosedSection] = Field([], description="At most 20 apply at once.")
    extra_trains: list[ExtraService] = Field([], description="Operators can also declare them on the board.")
    entry_limits: list[GateLimit] = Field([], description="Operators can also declare them on the board.")
    spare_trains: SpareTrains | dict[Code, SpareTrains] = Field(
        0, description="Trains that advice may add: on each line, or by the line's name."
    )
    bus_capacity: int = Field(80, ge=1, le=1000, description="People on a bus that bridges a closure.")
