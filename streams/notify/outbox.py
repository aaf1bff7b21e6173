"""Each target's queue and progress in Redis. The leaders add to it, and the target's sender takes from it."""

import logging
from collections.abc import Iterable
from datetime import date

import msgspec

from streams.adapters.redis.store import RedisStore, Transaction
from streams.core.config import Settings
from streams.core.config.delivery import Target
from streams.domain.outputs.records.alerts import SEVERITIES, Alert
from streams.domain.outputs.records.base import Record
from streams.engine import codec
from streams.notify.threads import Entry, LastSent, Message, least_needed_first, threads_of

MAX_WAITING = 5000
ROOM_MADE = 500  # at a time, so that a full queue is not read through at every commit
FORGOTTEN_AFTER_S = 30 * 86_400  # for a target that has left the settings

log = logging.getLogger("railpulse")


class TargetStatus(msgspec.Struct):
    """How delivery to one target is going. Counts are of changes to alerts, and times are by the wall clock."""

    name: str
    type: str
    waiting: int
    delivered: int = 0
    dropped: int = 0
    delivered_at_s: float | None = None
    failing_since_s: float | None = None
    last_error: str | None = None  # stays after the target has recovered
    last_dropped: str | None = None
    reported_day: date | None = None  # of the last daily summary


def enqueue(
    transaction: Transaction, store: RedisStore, settings: Settings, records: Iterable[Record]
) -> None:
    """Queue the alerts among the records for each target that wants them, in the commit that caused them."""
    if settings.delivery.targets and (alerts := [one for one in records if isinstance(one, Alert)]):
        for name, target in settings.delivery.targets.items():
            TargetOutbox(store, name).add(transaction, target, alerts)


def target_statuses(store: RedisStore, settings: Settings) -> list[TargetStatus]:
    return [TargetOutbox(store, name).status(target) for name, target in settings.delivery.targets.items()]


def is_wanted(alert: Alert, target: Target) -> bool:
    return (
        alert.status == "open"
        and not (alert.stale or alert.silenced)
        and alert.level >= SEVERITIES.index(target.min_severity)
        and (not target.kinds or alert.kind in target.kinds)
        and (not target.subjects or not alert.places.isdisjoint(target.subjects))
    )


class TargetOutbox:
    """One target's queue in Redis. Once the target has wanted an alert, it gets every change until that resolves."""

    def __init__(self, store: RedisStore, name: str) -> None:
        self._store, self._redis, self._name = store, store.redis, name
        self._keys = [
            store.key(f"delivery:{name}:{part}")
            for part in ("queue", "followed", "told", "status", "courier")
        ]
        self._queue, self._followed, self._told, self._status, _ = self._keys

    def add(self, transaction: Transaction, target: Target, alerts: list[Alert]) -> None:
        # Only one leader writes of any one alert, so what is read here still holds at the commit.
        followed = {id_.decode() for id_ in self._redis.smembers(self._followed)}
        new = []
        for alert in alerts:
            if alert.id in followed or is_wanted(alert, target):
                followed.add(alert.id)
                new.append(alert)
                (transaction.sadd if alert.status == "open" else transaction.srem)(self._followed, alert.id)
        if new and self._redis.xlen(self._queue) + len(new) > MAX_WAITING:
            new = self._make_room(transaction, new)
        for alert in new:
            transaction.xadd(self._queue, {"alert": codec.encode(alert)})
        self.keep(transaction)

    def entries(self) -> list[Entry]:
        found = self._redis.xrange(self._queue)
        return [(place, codec.decode(fields[b"alert"], Alert)) for place, fields in found]

    def sent_before(self) -> dict[str, LastSent]:
        return {
            id_.decode(): codec.decode(one, LastSent) for id_, one in self._redis.hgetall(self._told).items()
        }

    def wait(self, after: bytes, wait_s: float) -> None:
        """Until there is an entry after that place, or the time is up."""
        self._redis.xread({self._queue: after}, count=1, block=max(1, round(wait_s * 1000)))

    def remove(self, transaction: Transaction, entries: list[Entry]) -> None:
        """Settle changes that need no request."""
        if entries:
            transaction.xdel(self._queue, *(place for place, _ in entries))
        if resolved := [alert.id for _, alert in entries if alert.status == "resolved"]:
            transaction.hdel(self._told, *resolved)

    def note_accepted(self, transaction: Transaction, message: Message, now_s: float) -> None:
        self.remove(transaction, message.entries)
        for alert in message.announced:
            if alert.status == "open":
                transaction.hset(self._told, alert.id, codec.encode(LastSent(alert, now_s)))
        if message.reported_day:
            transaction.hset(self._status, "reported_day", message.reported_day.isoformat())
        transaction.hincrby(self._status, "delivered", len(message.announced))
        transaction.hset(self._status, "delivered_at_s", now_s)
        self.note_recovered(transaction)

    def note_recovered(self, transaction: Transaction) -> None:
        transaction.hdel(self._status, "failing_since_s")
        self.keep(transaction)

    def note_failure(self, transaction: Transaction, error: str, now_s: float) -> None:
        transaction.hsetnx(self._status, "failing_since_s", now_s)
        transaction.hset(self._status, "last_error", error)
        self.keep(transaction)

    def note_dropped(self, transaction: Transaction, alerts: list[Alert], why: str) -> None:
        times = sorted(alert.raised_at for alert in alerts)
        what = f"{len(alerts)} changes to alerts raised from {times[0]} to {times[-1]}, because {why}"
        transaction.hincrby(self._status, "dropped", len(alerts))
        transaction.hset(self._status, "last_dropped", what)
        log.error(
            "Delivery to %s drops %s: %s",
            self._name,
            what,
            ", ".join(dict.fromkeys(one.id for one in alerts)),
        )

    def attempts_s(self) -> list[float]:
        """When the last requests were made. A rate limit outlives a restart."""
        return codec.decode(self._redis.hget(self._status, "attempts_s"), list[float])

    def note_attempts(self, transaction: Transaction, attempts_s: list[float]) -> None:
        transaction.hset(self._status, "attempts_s", codec.encode(attempts_s))

    def keep(self, transaction: Transaction) -> None:
        for key in self._keys:
            transaction.expire(key, FORGOTTEN_AFTER_S)

    def status(self, target: Target) -> TargetStatus:
        known = {"name": self._name, "type": target.type, "waiting": self._redis.xlen(self._queue)}
        stored = self._store.text_fields(f"delivery:{self._name}:status")
        return msgspec.convert(stored | known, TargetStatus, strict=False)

    def _make_room(self, transaction: Transaction, new: list[Alert]) -> list[Alert]:
        """Drops from the queue and from `new`, and returns what is left of that."""
        queued, arriving = self.entries(), {b"new%d" % n: alert for n, alert in enumerate(new)}
        excess = max(0, len(queued) + len(new) - MAX_WAITING + ROOM_MADE)
        dropped = dict(
            least_needed_first(threads_of([*queued, *arriving.items()], self.sent_before()))[:excess]
        )
        if dropped:
            self.remove(transaction, [entry for entry in queued if entry[0] in dropped])
            self.note_dropped(transaction, list(dropped.values()), "the queue was full")
        return [alert for place, alert in arriving.items() if place not in dropped]
