"""What passes from stage to stage: fetches to the decoder, chunks to the shards, deltas to the leader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress

import msgspec
import numpy as np

from streams.engine.codec import FORMAT


@dataclass(frozen=True)
class Log:
    """One topic, as it is now. If it is deleted and made again it has another id, and is another log."""

    id: str
    partitions: int

    def source(self, partition: int) -> str:
        return f"{self.id}/{partition}"


class RecordFingerprint(msgspec.Struct, array_like=True, frozen=True):
    """Identifies a record, so that another which takes its offset after Kafka has lost data is noticed."""

    offset: int
    leader_epoch: int
    timestamp_ms: int


@dataclass(frozen=True)
class Fetch:
    """Everything that one poll brought from one topic. Within a partition, records are in order."""

    values: list[bytes] = field(default_factory=list)
    partitions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    ends: dict[int, int] = field(default_factory=dict)  # partitions read to their end, and that offset
    stamps: dict[int, RecordFingerprint] = field(default_factory=dict)  # of each partition's last record
    # By shard, the chunks that come straight from this worker's decoder, and are in no topic.
    own_chunks: Mapping[int, list["Chunk"]] = field(default_factory=dict)

    def only(self, which: slice | np.ndarray, *, is_last: bool = False) -> "Fetch":
        """Some of the records, by a slice or a mask. Only the last piece of a fetch reaches the ends."""
        values = self.values[which] if isinstance(which, slice) else list(compress(self.values, which))
        ends = self.ends if is_last else {}
        return Fetch(values, self.partitions[which], self.offsets[which], ends, self.stamps)

    def reached(self) -> dict[int, int]:
        """The next offset of each partition that has moved or is at its end."""
        reached = dict(self.ends)
        for partition in np.flatnonzero(np.bincount(self.partitions)).tolist():
            last = int(self.offsets[self.partitions == partition][-1])
            reached[partition] = max(reached.get(partition, 0), last + 1)
        return reached


class ProgressMark(msgspec.Struct, array_like=True, frozen=True):
    """How far a source partition has come."""

    progress_s: int = 0  # in event time; 0 until there is enough to go by
    idle_at_s: float = 0  # the wall time at which it was seen to be idle; 0 while it is busy
    sure_s: int = 0  # the last progress that one wrong clock could not have caused
    behind: bool = False  # it has records that are yet to be read
    recent_s: int = 0  # the time of its recent events; unlike progress, this can go back


class OffsetSpan(msgspec.Struct, array_like=True):
    """The offsets `first <= offset < next` of one source partition. A chunk has its shard's rows of them."""

    partition: int
    first: int
    next: int
    mark: ProgressMark
    stamp: RecordFingerprint | None = None  # of its last record, or of a later one
    generation: int = 0  # a shard counts only spans of the generation in its position


class Chunk(msgspec.Struct):
    """One shard's decoded rows from one fetch, with the source offsets that they cover."""

    store: str  # chunks meant for a Redis that has since been emptied are passed over
    log: Log
    spans: list[OffsetSpan]
    names: list[str]
    rows: bytes
    format: int = FORMAT


class Retry(msgspec.Struct):
    """Rejected rows as they read now, for one shard. They are counted in the place of `withdrawn`."""

    run: str
    chunk: Chunk  # with no spans, since the shards have passed these offsets
    withdrawn: dict[str, int]


class Delta(msgspec.Struct):
    """What one shard has newly counted, for the leader. Marks come with it, so they never run ahead of the data."""

    shard: int
    log: Log
    marks: dict[int, ProgressMark]
    floor_s: int  # the shard has stopped accepting events before this
    accounts: dict[str, int]  # rows by outcome and reason
    rejects: bytes
    changes: dict[str, bytes]
    withdrawn: dict[str, int] = {}  # rejections that `accounts` replace
