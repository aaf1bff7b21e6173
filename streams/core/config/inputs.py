"""The two input topics, and the names in them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from streams.core.config.base import Code, Mapping, SettingsSection, TopicName


class InputSettings(SettingsSection):
    """What every input has."""

    topic: TopicName
    enabled: bool = Field(True, description="Whether workers read this topic, once it exists.")
    start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where in the topic the very first run starts."
    )
    mapping: Mapping | None = Field(None, description="How to read columns and values that have other names.")
    stations: list[Code] = Field(
        [],
        max_length=10_000,
        description="The stations to expect. These are always admitted, however many wrong names arrive.",
    )


class Taps(InputSettings):
    """The input of gate taps."""

    topic: TopicName = Field("afc.taps", description="The input topic.")
    max_trip_hours: int = Field(
        4, ge=1, le=12, description="An exit that comes longer than this after the entry ends no trip."
    )
    placeholder_cards: list[Code] = Field(
        [], description="More card numbers that mean 'no card', besides the likes of `0000` and `NULL`."
    )


class Queries(InputSettings):
    """The input of ticket queries."""

    topic: TopicName = Field("rail.queries", description="The input topic.")
    presale_days: int = Field(
        15,
        ge=2,
        le=120,
        description="How many travel dates are on sale, counting today. Queries for later dates are "
        "counted, but not modelled.",
    )
    station_table: Path | None = Field(None, description="12306's `station_name.js`, to resolve telecodes.")
    by_city: bool = Field(False, description="Roll stations up to their cities. Needs the station table.")
    include_bots: bool = Field(False, description="Count bots in the four features too.")
    hot_ratio: float = Field(
        1.8, gt=1, description="A travel date is hot if it ends with this multiple of its usual clicks."
    )
    surge_clients: int = Field(50, ge=1, description="Extra people in 5 minutes that make an `od_surge`.")
    storm_bots: int = Field(
        15, ge=1, description="Bots found on one OD in 10 minutes that make a `bot_storm`."
    )
    clustering: Literal["default", "published"] = Field(
        "default", description="`default` is K-means on logarithms. `published` is the RDP method."
    )

    @model_validator(mode="after")
    def _cities_are_known(self) -> Self:
        if self.by_city and not self.station_table:
            raise ValueError("by_city needs station_table")
        return self


class Stations(SettingsSection):
    """Other names for stations."""

    aliases: dict[str, Code] = Field(
        {}, description='`"name in the feed" = "station"`. An alias overrules all tidying of names.'
    )
    devices: dict[str, Code] = Field(
        {},
        description='`"device id, or its first digits" = "station"`, for taps with no station. The '
        "longest match wins.",
    )
