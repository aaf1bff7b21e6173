"""What every section of the settings is made of."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

# Feeds code their values as numbers as often as text; both are compared as text.
Code = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
MAX_PATH_LEVELS = 16


class SettingsSection(BaseModel):
    """A table of the settings file. It cannot be changed, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class TimeSpan(SettingsSection):
    """Something that applies from `start` until a later `end`."""

    start: datetime = Field(description="When it begins. Local time, unless it has an offset.")
    end: datetime = Field(description="When it ends.")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end.timestamp() <= self.start.timestamp():
            raise ValueError("end must be after start")
        return self


class Mapping(SettingsSection):
    """How a feed's own column names and values translate to railpulse's. It replaces the built-in layouts."""

    columns: dict[str, str | tuple[str, str]] = Field(
        {},
        description='`railpulse_name = "feed_name"`. A time may be two columns: its date and its time of '
        "day. A name with dots is the column of that name, or else a path into nested JSON or "
        "Parquet.",
    )
    values: dict[str, dict[str, Code]] = Field(
        {}, description='For one of railpulse\'s columns: `"value in the feed" = "value in railpulse"`.'
    )
    keep: dict[str, list[Code]] = Field(
        {}, description="Ignore rows where this column of the feed has none of these values."
    )
    drop: dict[str, list[Code]] = Field(
        {}, description="Ignore rows where this column of the feed has one of these values."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="How to read dates like 01/02/2027.")
    clock_digits: Literal[2, 4, 6] | None = Field(
        None,
        description="For a time of day in bare digits, which may lack its leading zeros: 2 is HH, 4 is "
        "HHMM and 6 is HHMMSS.",
    )
    log_format: str | None = Field(
        None, description="For access logs: the server's `log_format` or `LogFormat`."
    )

    @property
    def headings(self) -> list[str]:
        """All of the feed's columns that it names."""
        return [
            *(name for theirs in self.columns.values() for name in as_tuple(theirs)),
            *self.keep,
            *self.drop,
        ]

    def translation(self, ours: str) -> Callable[[str], str]:
        """From the feed's values of a column to ours, in any letter case."""
        folded = {theirs.casefold(): value for theirs, value in self.values.get(ours, {}).items()}
        return lambda value: folded.get(value.casefold(), value)

    @model_validator(mode="after")
    def _names_can_be_read(self) -> Self:
        for ours, theirs in self.columns.items():
            if not isinstance(theirs, str) and not ours.endswith("time"):
                raise ValueError(f"only a time can be two columns; give one for {ours}")
            if any(name.count(".") >= MAX_PATH_LEVELS for name in as_tuple(theirs)):
                raise ValueError(f"{ours} is more than {MAX_PATH_LEVELS} levels deep; flatten the events")
        return self


def as_tuple(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


class Files(SettingsSection):
    """What a file cannot say about itself. See [Read your own tables](analyst/tables.md)."""

    encoding: str | None = Field(
        None, description="The encoding of text that is not UTF-8, such as `gbk`, `cp949` or `big5`."
    )
    columns: dict[str, list[str]] = Field(
        {}, description='For tables: `railpulse_name = ["heading in the table"]`.'
    )
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="For tables: how to read 01/02/2027.")
    running_totals: Literal["at-start", "at-end", "no"] | None = Field(
        None,
        description="For tables of running totals: when in a row's interval the total was read. `no` says "
        "that they are plain counts.",
    )

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"no encoding is called {encoding!r}; use a name such as gbk or cp949") from None
        return encoding


class TableSettings(SettingsSection):
    """The settings of one kind of input table."""

    mapping: Mapping | None = Field(None, description="How to read columns and values that have other names.")


class OdSettings(TableSettings):
    """How to read a table of trips between stations."""

    time_of: Literal["entry", "exit"] | None = Field(
        None,
        description="Which end of the trips the table's times are of. Unset: entry, unless a counts table "
        "beside it shows otherwise.",
    )
    journey_minutes: int = Field(
        30,
        ge=1,
        le=720,
        description="How far trips that are listed by exit are moved back, if no network gives the "
        "journey's time.",
    )
