"""What every section of the settings is made of."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

# Feeds code their values as numbers as often as text; both are compared as text.
Code = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Timed(Section):
    start: datetime
    end: datetime

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end.timestamp() <= self.start.timestamp():
            raise ValueError("end must be after start")
        return self


class Mapping(Section):
    """How a feed's own columns and values become ours."""

    columns: dict[str, str] = Field({}, description="Our column name = theirs.")
    values: dict[str, dict[str, Code]] = Field({}, description="For one of our columns: their value = ours.")
    keep: dict[str, list[Code]] = Field({}, description="Ignore rows whose column has none of these values.")
    drop: dict[str, list[Code]] = Field({}, description="Ignore rows whose column has one of these values.")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="How to read dates like 01/02/2027.")


class Table(Section):
    mapping: Mapping | None = Field(None, description="See [Input](input.md#mappings).")
