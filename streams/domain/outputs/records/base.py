"""What all records share, and how they travel."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

Scope = Literal["station", "line", "network"]
Status = Annotated[
    Literal["ok", "warming_up", "fallback"],
    Meta(
        description="`warming_up`: there is too little history. `fallback`: the trained model has been set aside."
    ),
]
Time = Annotated[str, Meta(description="ISO 8601, local time with its offset.")]
Revision = Annotated[int, Meta(ge=1, description="For one id, the highest revision is the truth.")]


class Record(msgspec.Struct, kw_only=True, gc=False):
    """A message on an output topic."""

    topic_name: ClassVar[str]

    version: Literal[1] = 1
    id: Annotated[str, Meta(description="The same on every repeat and revision.")]

    @property
    def key(self) -> str:
        """The Kafka key. Records that share one stay in order."""
        return self.id


@dataclass
class Outputs:
    """The records to publish with one commit."""

    records: list[Record] = field(default_factory=list)  # committed to the outbox; published at least once
    latest: list[Record] = field(default_factory=list)  # soon superseded; a crash may skip one
    has_more: bool = False  # more records were due than one commit takes, so the next should follow at once


EncodedRecord = tuple[str, bytes]  # a key and a value


def encoded_by_topic(records: list[Record]) -> dict[str, list[EncodedRecord]]:
    encoded: dict[str, list[EncodedRecord]] = {}
    for record in records:
        encoded.setdefault(record.topic_name, []).append((record.key, msgspec.json.encode(record)))
    return encoded
