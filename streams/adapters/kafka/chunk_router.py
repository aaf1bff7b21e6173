"""The way from a decoder to the shards: in memory to this worker's own, and through Kafka to the rest.

Counts are exact either way, since a shard trusts no channel: it drops what it has counted, and notices what is missing.
A chunk in memory is lost only when its worker dies, fails a commit or gives up partitions. After each of those the
decoder starts again from the positions in Redis, and so makes that chunk again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from streams.adapters.kafka.reader import KafkaReader
from streams.adapters.kafka.writer import KafkaWriter
from streams.engine import codec
from streams.engine.messages import Chunk


class ChunkRouter:
    """Routes one stream's chunks. `reader` says which partitions of the chunk topic, and so which shards, are ours."""

    def __init__(self, topic: str, reader: KafkaReader, writer: KafkaWriter) -> None:
        self.topic, self._reader, self._writer = topic, reader, writer
        self._kept = defaultdict[int, list[Chunk]](list)

    def send(self, rounds: Iterable[list[Chunk]]) -> None:
        """Returns when Kafka has the chunks for other workers' shards."""
        self._writer.send_chunks(self.topic, self._for_others(rounds))

    def take_own(self) -> dict[int, list[Chunk]]:
        """The chunks for this worker's shards, since the last call."""
        kept, self._kept = self._kept, defaultdict(list)
        return kept

    def _own_shards(self) -> Collection[int]:
        return self._reader.assignment.get(self.topic, ())

    def _for_others(self, rounds: Iterable[list[Chunk]]) -> Iterator[tuple[int, bytes]]:
        own = self._own_shards()
        for chunks in rounds:
            for shard, chunk in enumerate(chunks):
                if shard in own:
                    self._kept[shard].append(chunk)
                else:
                    yield shard, codec.encode_binary(chunk)
