"""How each source partition has been read."""

import msgspec

from streams.adapters.redis.store import RedisStore, Transaction
from streams.engine import codec

MAX_TRUNCATIONS = MAX_MISSING_SCHEMAS = 100


class SourceState(msgspec.Struct):
    """What is stored about one input partition, so that its records can be read again in the same way."""

    leader_epoch: int  # when a decoder last took the partition over
    settings: bytes  # those that decide a record's shard; encrypted, since a mapping may list cards
    earlier_settings: list[tuple[int, bytes]] = []  # each for the records before its offset
    truncations: list[tuple[int, int]] = []  # runs of offsets that Kafka has used twice
    registry_from: int | None = None  # the offset from which a Schema Registry is used, if one is


def source_states(store: RedisStore, stream: str) -> dict[str, SourceState]:
    stored = store.text_fields(f"{stream}:sources")
    return {source: codec.decode(text, SourceState) for source, text in stored.items()}


def write_source_state(
    transaction: Transaction, store: RedisStore, stream: str, source: str, state: SourceState
) -> None:
    state.truncations = state.truncations[-MAX_TRUNCATIONS:]
    transaction.hset(store.key(f"{stream}:sources"), source, codec.encode(state))


def missing_schemas(store: RedisStore, stream: str) -> dict[str, dict[int, int]]:
    """For each source, the ids of schemas that could not be had, each with the offset after its last reject."""
    stored = store.text_fields(f"{stream}:missing_schemas")
    return {source: codec.decode(text, dict[int, int]) for source, text in stored.items()}


def note_missing_schemas(store: RedisStore, stream: str, source: str, ids: dict[int, int]) -> dict[int, int]:
    """Returns those that are kept: the lowest ids, since garbage names high ones."""
    kept = dict(sorted(ids.items())[:MAX_MISSING_SCHEMAS])
    store.redis.hset(store.key(f"{stream}:missing_schemas"), source, codec.encode(kept))
    return kept


def lost_records(store: RedisStore, stream: str) -> int:
    """How many input records, at least, were lost before they were read."""
    return sum(map(int, store.text_fields(f"{stream}:lost").values()))
