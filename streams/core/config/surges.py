"""What counts as unusual flow."""

from typing import Self

from pydantic import Field, model_validator

from streams.core.config.base import SettingsSection


class StationSurges(SettingsSection):
    """One station's own thresholds. What is unset is as for all stations."""

    ratio: float | None = Field(None, gt=1)
    people_per_hour: float | None = Field(None, gt=0)
    sigmas: float | None = Field(None, gt=0)
    major: float | None = Field(None, gt=1)
    critical: float | None = Field(None, gt=1)
    drop_ratio: float | None = Field(None, ge=0, lt=1)
    gap_minutes: int | None = Field(None, ge=2, le=120)


class Surges(SettingsSection):
    """The thresholds of the alerts on surges, drops and feed gaps."""

    ratio: float = Field(
        1.4, gt=1, description="For a surge, a station's flow must pass this multiple of the expected flow."
    )
    people_per_hour: float = Field(
        750, gt=0, description="It must also exceed the expected flow by this rate."
    )
    sigmas: float = Field(
        4.5,
        gt=0,
        description="It must also exceed the expected flow by this many of the station's standard "
        "deviations.",
    )
    major: float = Field(
        2,
        gt=1,
        description="A surge is `major` from this multiple of both the expected flow and `people_per_hour`.",
    )
    critical: float = Field(4, gt=1, description="`critical` from this multiple of both.")
    network_ratio: float = Field(
        1.3, gt=1, description="The multiple that most stations must pass for a surge of the network."
    )
    drop_ratio: float = Field(
        0.4, ge=0, lt=1, description="A drop is a sudden fall below this share of expected; 0 for none."
    )
    gap_minutes: int = Field(5, ge=2, le=120, description="The shortest silence that is a `feed_gap`.")
    stations: dict[str, StationSurges] = Field(
        {},
        description="NAME may also be `network`, whose `people_per_hour` is otherwise multiplied by the "
        "square root of the number of stations.",
    )
    od_ratio: float = Field(
        2,
        gt=1,
        description="For an `od_surge`, an OD's trips in half an hour must pass this multiple of usual.",
    )
    od_trips: float = Field(100, gt=0, description="They must also exceed the usual by this many.")

    @property
    def multiples(self) -> tuple[float, float]:
        return self.major, self.critical

    @model_validator(mode="after")
    def _levels_are_in_order(self) -> Self:
        for name, own in {"all stations": StationSurges(), **self.stations}.items():
            if (own.major or self.major) > (own.critical or self.critical):
                raise ValueError(f"major must not be above critical, as it is for {name}")
        return self
