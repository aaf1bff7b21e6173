"""Whether Redis will keep what it is given."""

from collections.abc import Iterator
from typing import Any

from redis import ResponseError

from streams.doctor.verdict import Verdict, fault, ok, warning
from streams.store.store import Store, reason_of

NEARLY_FULL, FULL = 0.8, 0.95


def check_redis(store: Store) -> Iterator[Verdict]:
    try:
        info = store.redis.info()
    except ResponseError:
        yield _hidden(store)
        yield from _writing(store)
        return
    yield ok(f"Redis {info['redis_version']} answers at {store.address}.")
    if info.get("cluster_enabled"):
        yield fault(
            "It is a Redis Cluster, where no commit can span keys.", "Give railpulse a single server."
        )
        return
    yield from _writing(store)
    yield _eviction(info)
    yield _persistence(store, info)
    yield _memory(info)


def risks_of_loss(store: Store) -> list[Verdict]:
    """What a starting worker warns of."""
    try:
        info = store.redis.info()
    except ResponseError:
        return [_hidden(store)]
    return [one for one in (_eviction(info), _persistence(store, info)) if one.level != "ok"]


def _hidden(store: Store) -> Verdict:
    return warning(
        f"Redis at {store.address} hides its settings.",
        "Allow INFO, or see for yourself that it has `maxmemory-policy noeviction` and `appendonly yes`.",
    )


def _writing(store: Store) -> Iterator[Verdict]:
    try:
        with store.commit({"doctor": None}) as transaction:
            transaction.unlink(store.key("doctor"))  # a write, of a key that never exists
    except ResponseError as error:
        yield fault(
            f"It refuses a commit: {reason_of(error).rstrip('.')}.",
            f"Point redis.url at the primary, as a user who may read and write {store.key('*')}.",
        )


def _eviction(info: dict[str, Any]) -> Verdict:
    policy, mend = info["maxmemory_policy"], "Set `maxmemory-policy noeviction` in redis.conf."
    if policy != "noeviction" and info["maxmemory"]:
        return fault(
            f"It evicts keys when full ({policy}), which would silently lose counts and alerts.", mend
        )
    if policy != "noeviction":
        return warning(f"It will evict keys ({policy}) if it is ever given a `maxmemory`.", mend)
    if info["evicted_keys"]:
        return warning(
            f"It has evicted {info['evicted_keys']:,} keys since it started, though it no longer does.",
            "If any were railpulse's, start afresh under another prefix.",
        )
    return ok("It evicts nothing.")


def _persistence(store: Store, info: dict[str, Any]) -> Verdict:
    mend = "Run `CONFIG SET appendonly yes` and `CONFIG SET appendfsync always`, and set both in redis.conf."
    try:
        config = store.redis.config_get("appendfsync") | store.redis.config_get("save")
    except ResponseError:  # hosted servers often hide CONFIG
        config = {}
    if "err" in (info["aof_last_write_status"], info["rdb_last_bgsave_status"]):
        return fault("Its last write to disk failed.", "Free some space on its disk, and see its log.")
    if not info["aof_enabled"] and config.get("save") == "":
        return fault("It saves nothing: a restart would lose history, models and alerts.", mend)
    if not info["aof_enabled"]:
        return warning("It has no append-only file: a crash would undo all since its last snapshot.", mend)
    if config.get("appendfsync", "always") != "always":
        return warning(
            f"With `appendfsync {config['appendfsync']}`, a power cut can undo commits that were published.",
            "Set `appendfsync always` in redis.conf.",
        )
    return ok("Each commit is on disk before it counts." if config else "It has an append-only file.")


def _memory(info: dict[str, Any]) -> Verdict:
    used, most = info["used_memory"], info["maxmemory"] or info.get("total_system_memory", 0)
    found = f"It uses {used / 2**20:,.0f} MiB" + (f" of {most / 2**20:,.0f}." if most else ".")
    if not most or used < NEARLY_FULL * most:
        return ok(found)
    mend = "Counting waits while it is full. Give it more memory, or shorten [retention]."
    return (fault if used >= FULL * most else warning)(found, mend)
