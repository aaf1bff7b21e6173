"""Where the service runs, by which clock, and how long it keeps things."""

from datetime import date, time
from zoneinfo import available_timezones

from pydantic import (
    Field,
    SecretStr,
    field_validator,
)

from streams.config.base import Section


class Kafka(Section):
    brokers: str | None = Field(None, description="`host:port`, comma-separated. Unset: run without Kafka.")
    session_timeout_s: int = Field(6, ge=6, le=300, description="Silence before a worker's share moves on.")


class Redis(Section):
    url: SecretStr | None = Field(None, description="`redis://host:port/db`. Unset: start a private Redis.")


class Time(Section):
    zone: str = Field("Asia/Shanghai", description="Zone of times that name none, and of all output.")
    day_starts: time = Field(time(3), description="Local time at which the service day turns.")
    country: str = Field("CN", description="Whose holidays apply. Several go home first: `HK,CN`.")
    holidays: list[date] = Field([], description="More holidays.")
    workdays: list[date] = Field([], description="More workdays.")
    grace_s: int = Field(10, ge=0, le=3600, description="How long a minute stays open past its end.")
    lateness_hours: int = Field(24, ge=1, le=168, description="Events later than this are `too_late`.")
    future_minutes: int = Field(60, ge=1, description="Events further ahead than this are `future_time`.")

    @field_validator("zone")
    @classmethod
    def _zone_exists(cls, zone: str) -> str:
        if zone not in available_timezones():
            raise ValueError(f"no zone is called {zone!r}; use an IANA name such as Asia/Shanghai")
        return zone

    @field_validator("day_starts")
    @classmethod
    def _on_a_quarter_hour(cls, starts: time) -> time:
        if starts.minute % 15 or starts.second or starts.tzinfo:
            raise ValueError("use a local time on a quarter of an hour, such as 03:00 or 02:45")
        return starts


class Retention(Section):
    readable_hours: int = Field(48, ge=1, description="Event time for which per-minute and OD keys are kept.")
    history_days: int = Field(120, ge=7, description="Newest days of station counts kept for the models.")
    od_history_days: int = Field(35, ge=7, description="Newest days of OD counts kept for the models.")
    daily_history_days: int = Field(
        1830, ge=70, description="Newest days of daily series kept for the models."
    )
    query_minutes: int = Field(180, ge=15, description="Event time for which queries by minute are kept.")
    query_history_days: int = Field(
        180, ge=30, description="Newest days of query features kept for the models."
    )
