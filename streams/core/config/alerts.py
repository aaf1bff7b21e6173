"""The life of alerts, and what people should do at each level."""

from typing import Literal

from pydantic import Field

from streams.core.config.base import SettingsSection

Severity = Literal["warning", "major", "critical"]


class Level(SettingsSection):
    """What people should do about an alert of one severity."""

    action: str | None = Field(None, max_length=500, description="What to do about a crowd at this level.")
    actions: dict[str, str] = Field(
        {}, description='`kind = "text"`: what to do about one kind of alert, in place of `action`.'
    )


class Alerts(SettingsSection):
    """How long alerts last and are kept."""

    calm_minutes: int = Field(5, ge=1, le=120, description="An alert outlives a lull shorter than this.")
    keep_days: int = Field(35, ge=2, description="Days for which resolved alerts can be looked up.")
    warning: Level = Level()
    major: Level = Level()
    critical: Level = Level()
