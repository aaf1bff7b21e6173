"""No setting is required. Each setting is taken from the first of these that has it:

1. A command-line option, such as `--broker`, `--redis` or `--port`.
2. The environment. Write `RAILPULSE_` and then the name, with `__` for each dot: `RAILPULSE_KAFKA__BROKERS`.
   Write lists and tables there as JSON.
3. `railpulse.toml` in the current folder, or the file that `--config` names.

An unknown or invalid setting stops the command, with a line that names it. `railpulse demo` reads no settings.
Keep secrets in the environment. They are never printed.

`shards`, `hash_key`, `time.zone`, `time.day_starts`, `taps.max_trip_hours` and `queries.include_bots` shape what is
stored. Redis remembers them (of the key, only a fingerprint), and a worker with other values refuses to start.
To change one, start under a new `prefix`.
"""

import os
import tomllib
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import (
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from streams.core.config.alerts import Alerts
from streams.core.config.base import Files, OdSettings, TableSettings, TopicName
from streams.core.config.delivery import Delivery
from streams.core.config.forecasts import Declared, DeclaredEvent, Forecasts
from streams.core.config.inputs import Queries, Stations, Taps
from streams.core.config.network import Loads, NetworkFiles
from streams.core.config.periods import Headways, Periods
from streams.core.config.service import Kafka, Redis, Retention, SchemaRegistry, Time
from streams.core.config.surges import Surges
from streams.core.config.web import Web
from streams.core.errors import UserError

DEFAULT_FILE = Path("railpulse.toml")


class Settings(BaseSettings):
    """All the settings, checked. They never change while a process runs."""

    model_config = SettingsConfigDict(
        env_prefix="RAILPULSE_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    prefix: TopicName = Field(
        "railpulse",
        description="The start of the names of railpulse's topics, consumer group and Redis keys.",
    )
    shards: int = Field(
        8,
        ge=1,
        le=256,
        description="How many parts the counting is split into. It is also the most workers that can "
        "share it.",
    )
    hash_key: SecretStr | None = Field(
        None,
        min_length=16,
        description="The key with which cards, user names and IPs are hashed. Unset: one is made in "
        "`state_dir`.",
    )
    state_dir: Path | None = Field(
        None,
        description="The folder for the private Redis, for events that wait without a broker, and for a "
        "hash key that railpulse made. Unset: `~/.local/state/railpulse/PREFIX`.",
    )
    kafka: Kafka = Kafka()
    schema_registry: SchemaRegistry = SchemaRegistry()
    redis: Redis = Redis()
    web: Web = Web()
    time: Time = Time()
    taps: Taps = Taps()
    queries: Queries = Queries()
    stations: Stations = Stations()
    files: Files = Files()
    counts: TableSettings = TableSettings()
    od: OdSettings = OdSettings()
    features: TableSettings = TableSettings()
    seats: TableSettings = TableSettings()
    daily: TableSettings = TableSettings()
    network: NetworkFiles = NetworkFiles()
    loads: Loads = Loads()
    periods: Periods = Periods()
    headways: Headways = Headways()
    surges: Surges = Surges()
    alerts: Alerts = Alerts()
    delivery: Delivery = Delivery()
    forecasts: Forecasts = Forecasts()
    events: list[DeclaredEvent] = Field(
        [], description="It shapes the forecasts, and stays out of training while it is listed."
    )
    closures: list[Declared] = Field(
        [],
        description="The station is forecast as closed, and that time stays out of training while it is "
        "listed.",
    )
    retention: Retention = Retention()

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)  # `load_settings` layers the sources, so that options can come last

    @property
    def state_path(self) -> Path:
        home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
        return (self.state_dir or home / "railpulse" / self.prefix).expanduser()

    @property
    def inbox_path(self) -> Path:
        return self.state_path / "inbox"

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def with_mappings_of(self, other: "Settings") -> "Settings":
        """These settings, for input that is laid out as `other` says."""
        sections = {
            name: getattr(self, name).model_copy(update={"mapping": section.mapping})
            for name, section in other
            if hasattr(section, "mapping") and name != "network"  # that one is for network.files
        }
        sections["od"] = sections["od"].model_copy(update={"time_of": self.od.time_of or other.od.time_of})
        return self.model_copy(
            update=sections | {"files": self.files if self.files != Files() else other.files}
        )


def load_settings(
    path: Path | None = None, *options: dict[str, Any] | None, environment: bool = True
) -> Settings:
    """Read `path`, or `railpulse.toml` if there is one. `options` are nested like the file; None is unset."""
    path = path or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    try:
        from_file = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
        from_environment = EnvSettingsSource(Settings)() if environment else {}
        return Settings(**reduce(_layered, [from_environment, *filter(None, options)], from_file))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}. Mend that place.") from None
    except SettingsError as error:
        raise UserError(f"Bad RAILPULSE_ variable: {error}. Write lists and tables as JSON.") from None
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise UserError(f"Bad setting in {path or 'the options'} or the environment: {problems}.") from None


def _layered(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for name, value in above.items():
        if isinstance(value, dict) and isinstance(merged.get(name, {}), dict):
            merged[name] = _layered(merged.get(name, {}), value)
        elif value is not None:
            merged[name] = value
    return merged


def _describe(problem: ErrorDetails) -> str:
    """Pydantic's own report quotes the value, which may be a secret."""
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{name} is not a setting; check its spelling in docs/reference/settings.md"
    if problem["type"] == "missing" and all(isinstance(part, str) for part in problem["loc"]):
        return f"{name} is missing; give it there, or as RAILPULSE_{name.replace('.', '__').upper()}"
    return f"{name}: {problem['msg'].removeprefix('Value error, ')}"
