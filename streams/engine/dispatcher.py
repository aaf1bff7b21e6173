"""The first stage: decode fetched records, and split their rows among the shards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streams.engine.line_events import number_line_events
from streams.engine.messages import Chunk, Fetch, Log, OffsetSpan, RecordFingerprint
from streams.engine.progress import ArrivalDelays, PartitionProgress
from streams.ingest.decoder import Decoder, Events
from streams.ingest.json_events import parse_records
from streams.ingest.outcomes import Reason

PIECE_BYTES = 12 << 20  # most polls are one piece, since each piece looks up all its names
SAMPLED_RECORDS = 2000  # of a fetch, for its size: a look at every record would miss the cache each time


@dataclass
class Cursor:
    """A decoder's place in one source partition."""

    offset: int
    stamp: RecordFingerprint | None = None
    generation: int = 0
    # Records before each of these offsets were in flight when the settings changed, and keep their old decoder.
    earlier: Sequence[tuple[int, Decoder]] = ()


class Dispatcher:
    """Turns fetches into chunks. A record goes to the same shard whenever it is read, and by whichever worker."""

    def __init__(
        self, decoder: Decoder, shards: int, store_id: str, log: Log, cursors: Mapping[int, Cursor]
    ) -> None:
        self._decoder = decoder
        self._shards = shards
        self._store_id = store_id
        self._log = log
        self._cursors = cursors  # which it advances
        live_delays = ArrivalDelays()
        self._progress = {partition: PartitionProgress(live_delays) for partition in cursors}

    def dispatch(self, fetch: Fetch, now_s: float) -> Iterator[list[Chunk]]:
        """Rounds of one chunk for each shard. An empty fetch gives a round too, as a heartbeat."""
        for some, decoder in self._by_decoder(fetch):
            for piece in _split_by_size(some):
                events = decoded(piece, decoder, now_s)
                yield chunks_by_shard(
                    events, self._shards, self._store_id, self._log, self._advance(piece, events, now_s)
                )

    def _by_decoder(self, fetch: Fetch) -> Iterator[tuple[Fetch, Decoder]]:
        for partition, cursor in self._cursors.items():
            for until, decoder in cursor.earlier:
                if (
                    cursor.offset < until
                    and (old := (fetch.partitions == partition) & (fetch.offsets < until)).any()
                ):
                    yield fetch.only(old), decoder
                    fetch = fetch.only(~old, is_last=True)
        yield fetch, self._decoder

    def _advance(self, fetch: Fetch, events: Events, now_s: float) -> list[OffsetSpan]:
        reached, rows = fetch.reached(), events.rows
        valid = rows["reason"] == Reason.COUNTED
        times, partitions = rows["time"][valid], rows["partition"][valid]
        name_hashes = np.array(list(map(hash, events.names)), np.int64)
        stations = name_hashes[rows[self._decoder.name_columns[0]][valid]]
        spans = []
        for partition, cursor in self._cursors.items():
            own = partitions == partition
            mark = self._progress[partition].mark(times[own], stations[own], partition in fetch.ends, now_s)
            first, cursor.offset = cursor.offset, max(cursor.offset, reached.get(partition, 0))
            cursor.stamp = fetch.stamps.get(partition, cursor.stamp)
            spans.append(OffsetSpan(partition, first, cursor.offset, mark, cursor.stamp, cursor.generation))
        return spans


def decoded(fetch: Fetch, decoder: Decoder, now_s: float) -> Events:
    events = decoder.decode(
        parse_records(fetch.values, fetch.partitions, fetch.offsets, decoder.layouts), now_s
    )
    number_line_events(events.rows)
    return events


def shard_of(rows: np.ndarray, shards: int) -> np.ndarray:
    # `reason` must not affect this: `future_time` may lapse before a record is read again.
    deciding = np.where(rows["key"], rows["key"] >> 33, (rows["offset"] + rows["line"]).astype(np.uint64))
    return (deciding.astype(np.uint32) % shards).astype(np.uint8)


def chunks_by_shard(
    events: Events, shards: int, store_id: str, log: Log, spans: list[OffsetSpan]
) -> list[Chunk]:
    """One chunk for each shard."""
    shard = shard_of(events.rows, shards)
    ends = np.bincount(shard, minlength=shards).cumsum()
    return [
        Chunk(store_id, log, spans, events.names, rows.tobytes())
        for rows in np.split(events.rows.take(shard.argsort(kind="stable")), ends[:-1])
    ]


def _split_by_size(fetch: Fetch) -> Iterator[Fetch]:
    """The fetch in pieces of a few megabytes, which bounds both memory and the size of a chunk."""
    step = len(fetch.values) // SAMPLED_RECORDS + 1
    sizes = np.array(list(map(len, fetch.values[::step])), np.int64) * step
    cuts = (np.flatnonzero(np.diff(sizes.cumsum() // PIECE_BYTES)) + 1) * step
    for start, end in pairwise([0, *cuts.tolist(), None]):
        yield fetch.only(slice(start, end), is_last=end is None)
