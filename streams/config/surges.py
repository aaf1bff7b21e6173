"""What counts as unusual flow."""

from pydantic import (
    Field,
)

from streams.config.base import Section


class Surges(Section):
    ratio: float = Field(1.47, gt=1, description="A station's entries must pass this multiple of usual,")
    people_per_hour: float = Field(750, gt=0, description="and exceed usual at this rate or more.")
    od_ratio: float = Field(2, gt=1, description="An OD's trips in half an hour must pass this multiple,")
    od_trips: float = Field(100, gt=0, description="and exceed usual by this many.")
