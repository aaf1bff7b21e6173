"""How the forecasters are trained, and what the operator tells them."""

from typing import Literal

from pydantic import Field

from streams.core.config.base import Code, SettingsSection, TimeSpan


class Forecasts(SettingsSection):
    """How the daily model is trained."""

    daily_method: Literal["calendar", "published"] = Field(
        "calendar",
        description="`calendar` corrects a model of the calendar with a neural network. `published` uses "
        "the network alone, as in its paper.",
    )
    daily_budget: int = Field(40, ge=10, le=10_000, description="Networks that dynFWA may try in one refit.")


class Declared(TimeSpan):
    """Something announced for one station and time, such as its closure."""

    station: Code = Field(description="The station's name.")


class DeclaredEvent(Declared):
    """An announced event at a station, with the extra entries and exits that it should bring."""

    entries: float = Field(0, ge=0, description="People who enter, on top of the usual flow.")
    exits: float = Field(0, ge=0, description="People who leave, on top of the usual flow.")
