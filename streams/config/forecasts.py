"""How the forecasters are trained, and what the operator tells them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from streams.config.base import Code, Section


class Forecasts(Section):
    daily_method: Literal["calendar", "published"] = Field(
        "calendar", description="See [daily forecasts](models/daily.md)."
    )
    daily_budget: int = Field(40, ge=10, le=10_000, description="Networks that dynFWA may try in one refit.")


class Declared(Section):
    station: Code
    start: datetime
    end: datetime

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end.timestamp() <= self.start.timestamp():
            raise ValueError("end must be after start")
        return self


class DeclaredEvent(Declared):
    entries: float = Field(0, ge=0)
    exits: float = Field(0, ge=0)
