"""Where the service runs, by which clock, and how long it keeps things."""

import re
from datetime import date, time
from pathlib import Path
from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, SecretStr, field_validator, model_validator

from streams.core.config.base import SettingsSection


class ServerCredentials(SettingsSection):
    """The credentials and TLS certificates for one server."""

    username: str | None = Field(None, description="The user name with which railpulse signs in.")
    password: SecretStr | None = Field(None, description="That user's password.")
    ca_file: Path | None = Field(
        None,
        description="A PEM file of the authority that issued the server's certificate. Unset: the "
        "system's authorities.",
    )
    cert_file: Path | None = Field(
        None, description="A PEM file of railpulse's own certificate, if the server asks for one."
    )
    key_file: Path | None = Field(None, description="That certificate's key, if it is in another file.")
    key_password: SecretStr | None = Field(None, description="The key's password, if it is encrypted.")

    @property
    def names_certificates(self) -> bool:
        return bool(self.ca_file or self.cert_file)

    @field_validator("ca_file", "cert_file", "key_file")
    @classmethod
    def _from_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.key_file or self.key_password) and not self.cert_file:
            raise ValueError("a key needs its cert_file")
        if self.username and not self.password:
            raise ValueError("username needs a password")
        return self


class Kafka(ServerCredentials):
    """Where the Kafka brokers are, and how to sign in to them."""

    brokers: str | None = Field(None, description="`host:port`, comma-separated. Unset: run without Kafka.")
    tls: bool | None = Field(
        None, description="Whether to use TLS. Unset: on if `ca_file` or `cert_file` is given."
    )
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="The way to sign in with `username` and `password`."
    )
    session_timeout_s: int = Field(
        6, ge=6, le=300, description="How long a worker may be silent before the others take over its work."
    )

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.names_certificates)

    @field_validator("sasl", mode="before")
    @classmethod
    def _in_any_case(cls, sasl: object) -> object:
        return sasl.upper() if isinstance(sasl, str) else sasl

    @model_validator(mode="after")
    def _nothing_goes_unused(self) -> Self:
        if len({bool(one) for one in (self.sasl, self.username, self.password)}) > 1:
            raise ValueError("give sasl, username and password together")
        if self.tls is False and self.names_certificates:
            raise ValueError("certificates need TLS; remove them, or tls = false")
        return self


class SchemaRegistry(ServerCredentials):
    """Where the schemas of Avro and Protobuf records are, and how to sign in there."""

    url: str | None = Field(
        None,
        description="`https://host:port`. Several, with commas between them, are tried in order. It needs "
        "the extra `registry`.",
    )

    @property
    def urls(self) -> list[str]:
        return [one.strip() for one in self.url.split(",")] if self.url else []

    @model_validator(mode="after")
    def _nothing_goes_unused(self) -> Self:
        if "@" in (self.url or ""):  # the address is shown in messages
            raise ValueError("move the user and password from url to username and password")
        if not all(re.fullmatch(r"https?://[^\s/?#][^\s?#]*", one) for one in self.urls):
            raise ValueError("write url like https://registry-1:8081")
        if self.password and not self.username:
            raise ValueError("password needs a username")
        if self.names_certificates and any(one.startswith("http://") for one in self.urls):
            raise ValueError("certificates need TLS; start url with https://")
        return self


class Redis(ServerCredentials):
    """Where Redis is, and how to sign in to it."""

    url: SecretStr | None = Field(
        None,
        description="`redis://host:port/db`, or `redis+sentinel://host:port,host:port/name/db`; "
        "`rediss` for TLS. Unset: start a private Redis.",
    )
    sentinel_username: str | None = Field(
        None, description="The user name on the Sentinels, if it is not the default user."
    )
    sentinel_password: SecretStr | None = Field(
        None,
        description="The password, if the Sentinels ask for one. They are asked only `SENTINEL MASTERS`.",
    )

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        url = self.url.get_secret_value() if self.url else ""
        # Otherwise part of the password would be taken for the host, and be shown as that.
        if re.match(r"rediss?(\+sentinel)?://[^/?#]*[/?#].*@", url):
            raise ValueError("percent-encode the password in url, or move it to redis.password")
        if self.password and "@" in url:
            raise ValueError("give the user and password in url or apart from it, not both")
        if self.names_certificates and not url.startswith(("rediss://", "rediss+sentinel://")):
            raise ValueError("certificates need TLS; start url with rediss:// or rediss+sentinel://")
        if self.sentinel_username and not self.sentinel_password:
            raise ValueError("sentinel_username needs a sentinel_password")
        if self.sentinel_password and "+sentinel://" not in url:
            raise ValueError("sentinel_password needs Sentinel; start url with redis+sentinel://")
        return self


class Time(SettingsSection):
    """The time zone, the service day, the holidays, and how late or early an event may be."""

    zone: str = Field(
        "Asia/Shanghai", description="The time zone of input times that have no offset, and of all output."
    )
    day_starts: time = Field(
        time(3), description="The local time at which one service day ends and the next begins."
    )
    country: str = Field(
        "CN",
        description="Whose holidays apply, such as `CN` or `GB-SCT`. For several, put the home country "
        "first: `HK,CN`. The codes are those of the `holidays` package, and `BR-SP+optional` adds one of its "
        "categories. `GB` means `GB-ENG`. `AU`, `CA`, `CH`, `DE`, `ES` and `MY` need a subdivision for all their "
        "holidays.",
    )
    holidays: list[date] = Field([], description="More dates to treat as holidays.")
    workdays: list[date] = Field([], description="More dates to treat as workdays.")
    grace_s: int = Field(10, ge=0, le=3600, description="How long a minute stays open past its end.")
    lateness_hours: int = Field(
        24,
        ge=1,
        le=168,
        description="The lateness limit. On a live feed, an event that is further behind the others is "
        "rejected as `too_late`.",
    )
    future_minutes: int = Field(
        60, ge=1, description="An event that is further ahead of the clock is rejected as `future_time`."
    )

    @property
    def day_start_minutes(self) -> int:
        """After midnight."""
        return self.day_starts.hour * 60 + self.day_starts.minute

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


class Retention(SettingsSection):
    """How long each kind of data is kept. Age is measured by the events' own times, not by the clock."""

    readable_hours: int = Field(
        48, ge=1, description="How long the Redis keys of each minute's counts and trips are kept."
    )
    history_days: int = Field(120, ge=7, description="Newest days of station counts kept for the models.")
    od_history_days: int = Field(35, ge=7, description="Newest days of OD counts kept for the models.")
    daily_history_days: int = Field(
        1830, ge=70, description="Newest days of daily series kept for the models."
    )
    query_minutes: int = Field(
        180, ge=15, description="How long the Redis keys of each minute's queries are kept."
    )
    query_history_days: int = Field(
        180, ge=30, description="Newest days of query features kept for the models."
    )
