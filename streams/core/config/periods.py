"""How the day is cut into operating periods, and how often trains should run in each."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from streams.core.config.base import SettingsSection

Method = Literal["ordered", "published"]


class Periods(SettingsSection):
    """How a day is cut into operating periods."""

    method: Method = Field(
        "ordered",
        description="`ordered` finds the best cut of the day into consecutive periods. `published` is "
        "K-means on slices of the day, as in its paper.",
    )
    k: int | None = Field(None, ge=2, le=9, description="How many levels. Unset: the method chooses.")
    shortest_minutes: int = Field(30, ge=10, le=240, description="No period is shorter.")
    service_hours: str | None = Field(
        None,
        description="First and last train, as `06:30-23:00`. Unset: the network's, or else as the counts show.",
    )
    like_days: int = Field(10, ge=3, le=60, description="Newest days of each type that a refit learns from.")

    @field_validator("service_hours")
    @classmethod
    def _are_two_times(cls, hours: str | None) -> str | None:
        if hours is not None and not re.fullmatch(r"[0-2]?\d:[0-5]\d ?- ?[0-2]?\d:[0-5]\d", hours):
            raise ValueError("write the first and last train like 06:30-23:00")
        return hours


class Headways(SettingsSection):
    """The target and the limits of recommended headways."""

    target_load_factor: float = Field(
        0.8, ge=0.1, le=2, description="How full trains should be on the busiest section."
    )
    min_s: int = Field(120, ge=30, le=7200, description="The shortest headway to recommend.")
    max_s: int = Field(600, ge=30, le=7200, description="The longest headway to recommend.")
    step_s: int = Field(5, ge=1, le=300, description="Headways are rounded down to a multiple of this.")
    turnaround_s: int = Field(180, ge=0, le=3600, description="How long a train stands at each terminus.")
    fixed_s: int | None = Field(
        None,
        ge=30,
        le=7200,
        description="The all-day headway to compare with, where there is no timetable. Unset: the peak's.",
    )

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.min_s > self.max_s:
            raise ValueError("min_s must not be above max_s")
        return self
