"""Whether Redis will keep what it is given."""

from collections.abc import Iterator
from typing import Any

from redis import ResponseError

from streams.adapters.redis.store import PROBE_KEY, RedisStore, reason_of
from streams.core.errors import UserError
from streams.ops.doctor.result import CheckResult, fault, ok, warning

NEARLY_FULL, FULL = 0.8, 0.95
# A hosted Redis may leave any of these out of INFO. With each, what it is needed to check.
FIELDS = {
    "redis_version": "its version",
    "maxmemory_policy": "eviction",
    "evicted_keys": "past evictions",
    "maxmemory": "its memory limit",
    "used_memory": "its use of memory",
    "aof_enabled": "the append-only file",
    "aof_last_write_status": "its last write to that file",
    "rdb_last_bgsave_status": "its last snapshot",
}


def check_redis(store: RedisStore) -> Iterator[CheckResult]:
    """Faults: there is no answer; a password or certificate is refused or untrusted; Sentinel knows no primary; it is
    a cluster; a commit is refused; it evicts keys; it saves nothing, or cannot save; it is 95 % full.

    Warnings: it would evict if it had a memory limit; `INFO` is hidden or lacks fields; it saves only snapshots;
    `appendfsync` is not `always`; it is 80 % full.
    """
    try:
        info = store.redis.info()
    except ResponseError:
        yield _hidden(store)
        yield from _writing(store)
        return
    yield ok(f"Redis {info.get('redis_version', 'of an unknown version')} answers at {store.address}.")
    if info.get("cluster_enabled"):
        yield fault(
            "It is a Redis Cluster, where no commit can span keys.", "Give railpulse a single server."
        )
        return
    yield from _writing(store)
    yield from filter(None, (_eviction(info), _persistence(store, info), _memory(info), _left_out(info)))


def check_at_start(store: RedisStore) -> list[CheckResult]:
    """Refuses a Redis that evicts keys, and returns what a starting worker warns of."""
    try:
        info = store.redis.info()
    except ResponseError:
        return [_hidden(store)]
    if (eviction := _eviction(info)) and eviction.level == "fault":
        raise UserError(f"Redis at {store.address} is unsafe. {eviction.found} {eviction.fix}")
    results = (eviction, _persistence(store, info), _left_out(info))
    return [one for one in results if one and one.level != "ok"]


def _left_out(info: dict[str, Any]) -> CheckResult | None:
    if not (unchecked := [f"{what} ({field})" for field, what in FIELDS.items() if field not in info]):
        return None
    return warning(
        f"Its INFO leaves out fields, so these were not checked: {', '.join(unchecked)}.",
        "See in its provider's console that it evicts nothing, saves to disk and has room.",
    )


def _hidden(store: RedisStore) -> CheckResult:
    return warning(
        f"Redis at {store.address} hides its settings.",
        "Allow INFO, or see for yourself that it has `maxmemory-policy noeviction` and `appendonly yes`.",
    )


def _writing(store: RedisStore) -> Iterator[CheckResult]:
    try:
        with store.commit({PROBE_KEY: None}) as transaction:
            transaction.unlink(store.key(PROBE_KEY))
    except ResponseError as error:
        yield fault(
            f"It refuses a commit: {reason_of(error).rstrip('.')}.",
            f"Point redis.url at the primary, as a user who may read and write {store.key('*')}.",
        )


def _eviction(info: dict[str, Any]) -> CheckResult | None:
    """The `volatile-` policies evict only keys that expire, but the queues of undelivered alerts are such keys."""
    if not (policy := info.get("maxmemory_policy")):
        return None
    fix = "Set `maxmemory-policy noeviction` in redis.conf, or in its provider's console."
    if policy != "noeviction" and info.get("maxmemory") != 0:  # a hosted Redis that hides its limit has one
        return fault(f"It evicts keys when full ({policy}), which would silently lose counts or alerts.", fix)
    if policy != "noeviction":
        return warning(f"It will evict keys ({policy}) if it is ever given a `maxmemory`.", fix)
    if info.get("evicted_keys"):
        return warning(
            f"It has evicted {info['evicted_keys']:,} keys since it started, though it no longer does.",
            "If any were railpulse's, start afresh under another prefix.",
        )
    return ok("It evicts nothing.")


def _persistence(store: RedisStore, info: dict[str, Any]) -> CheckResult | None:
    fix = "Run `CONFIG SET appendonly yes` and `CONFIG SET appendfsync always`, and set both in redis.conf."
    try:
        config = store.redis.config_get("appendfsync") | store.redis.config_get("save")
    except ResponseError:  # hosted servers often hide CONFIG
        config = {}
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        return fault("Its last write to disk failed.", "Free some space on its disk, and see its log.")
    if "aof_enabled" not in info:
        return None
    if not info["aof_enabled"] and config.get("save") == "":
        return fault("It saves nothing: a restart would lose history, models and alerts.", fix)
    if not info["aof_enabled"]:
        return warning("It has no append-only file: a crash would undo all since its last snapshot.", fix)
    if config.get("appendfsync", "always") != "always":
        return warning(
            f"With `appendfsync {config['appendfsync']}`, a power cut can undo commits that were published.",
            "Set `appendfsync always` in redis.conf.",
        )
    return ok("Each commit is on disk before it counts." if config else "It has an append-only file.")


def _memory(info: dict[str, Any]) -> CheckResult | None:
    if "used_memory" not in info:
        return None
    used, most = info["used_memory"], info.get("maxmemory") or info.get("total_system_memory", 0)
    found = f"It uses {used / 2**20:,.0f} MiB" + (f" of {most / 2**20:,.0f}." if most else ".")
    if not most or used < NEARLY_FULL * most:
        return ok(found)
    fix = "Counting waits while it is full. Give it more memory, or shorten [retention]."
    return (fault if used >= FULL * most else warning)(found, fix)
