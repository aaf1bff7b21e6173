"""Takes one target's alerts to it. A change leaves the queue only after the target has accepted it."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from datetime import date

from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.notify.outbox import TargetOutbox
from streams.notify.posting import ContentRefused, Undelivered
from streams.notify.retry_schedule import RetrySchedule
from streams.notify.summaries import DailySummary, Summarise, day_to_report
from streams.notify.target_types import channel_to
from streams.notify.threads import AlertThread, LastSent, Message, entries_of, threads_of

MIN_BACK_OFF_S, MAX_BACK_OFF_S = 1, 30
LOOK_AGAIN_S = 5  # at the queue, while sending a backlog or while nothing new comes
KEEP_EVERY_S = 3600
RETRY_SUMMARY_S = 60

log = logging.getLogger("railpulse")


class Sender:
    """Sends one target's queued alerts, at least once. A new sender makes the earlier one's commits fail.

    Do not use it again after a failure of Redis.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        store: RedisStore,
        summarise: Summarise,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._name, self._store, self._clock = name, store, clock
        self._channel, self._outbox = channel_to(name, settings), TargetOutbox(store, name)
        fence = f"delivery:{name}:courier"
        self._fence = {fence: b"%d" % store.redis.incr(store.key(fence))}
        self._attempts_s, self._retry_schedule = self._outbox.attempts_s(), RetrySchedule()
        status = self._outbox.status(settings.delivery.targets[name])
        self._error = status.last_error if status.failing_since_s else None
        self._back_off_s = 0
        self._accepted_s = self._kept_s = -math.inf
        self._newest = b"0"
        self._target, self._time = settings.delivery.targets[name], LocalTime(settings.time)
        self._summarise, self._reported_day, self._report_tried_s = summarise, status.reported_day, -math.inf

    def step(self) -> float | None:
        """Send what is due. Returns how long to keep away from the target, or None if nothing was due."""
        started_s = self._clock()
        if pause_s := self._channel.pause_s(self._attempts_s, started_s):
            return pause_s
        sent_before, sent = self._outbox.sent_before(), False
        threads = self._threads_with_news(sent_before)
        for message in self._messages(threads, sent_before, started_s):
            try:
                self._send(message)
            except Undelivered as failure:
                return self._failed(message, failure)
            sent = True
            if abs(self._clock() - started_s) > LOOK_AGAIN_S:  # the rest may have resolved by now
                break
        day = self._owed_summary(started_s)
        if day and not sent and abs(started_s - self._report_tried_s) >= RETRY_SUMMARY_S:
            return self._send_summary(day, started_s)
        if self._error and not (threads or day):  # what failed need no longer be sent
            with self._store.commit(self._fence) as transaction:
                self._outbox.note_recovered(transaction)
            self._error = None
        return 0 if sent else None

    def wait_for_news(self) -> None:
        self._outbox.wait(self._newest, LOOK_AGAIN_S)

    def _owed_summary(self, now_s: float) -> date | None:
        day = day_to_report(self._target.report_at, now_s, self._time) if self._target.report_at else None
        return day if day and day > (self._reported_day or date.min) else None

    def _send_summary(self, day: date, now_s: float) -> float:
        """Alerts go first, and a summary that fails holds none of them up."""
        self._report_tried_s = now_s
        try:
            summary = DailySummary(f"report:{day}", day, self._summarise(day, self._target.language))
        except Exception:
            log.exception("The summary of %s could not be written, and will be tried again", day)
            return 0
        message = Message(self._channel.summary_payload(summary), [], [], day)
        try:
            self._send(message)
        except Undelivered as failure:
            self._failed(message, failure)
            return failure.wait_s
        self._reported_day = day
        return 0

    def _threads_with_news(self, sent_before: dict[str, LastSent]) -> list[AlertThread]:
        """The others leave the queue."""
        entries = self._outbox.entries()
        self._newest = entries[-1][0] if entries else b"0"
        threads = threads_of(entries, sent_before)
        needless = entries_of(thread for thread in threads if not self._channel.has_news(thread))
        if needless or abs(self._clock() - self._kept_s) > KEEP_EVERY_S:
            self._kept_s = self._clock()
            with self._store.commit(self._fence) as transaction:
                self._outbox.remove(transaction, needless)
                self._outbox.keep(transaction)
        return list(filter(self._channel.has_news, threads))

    def _messages(
        self, threads: list[AlertThread], sent_before: dict[str, LastSent], now_s: float
    ) -> Iterator[Message]:
        fresh, refused = self._retry_schedule.sort(threads, now_s)
        messages = self._channel.messages(
            fresh, sent_before, self._channel.room(self._attempts_s, now_s), now_s
        )
        if first := next(messages, None):
            yield first
            yield from messages
        else:  # in no digest, so that the message at fault is found
            yield from self._channel.messages(refused, sent_before, math.inf, now_s)

    def _send(self, message: Message) -> None:
        now_s = self._clock()
        self._attempts_s = [*(at_s for at_s in self._attempts_s[-19:] if at_s <= now_s), now_s]
        with self._store.commit(self._fence) as transaction:  # which also stops a sender that was replaced
            self._outbox.note_attempts(transaction, self._attempts_s)
        self._channel.send(message.payload, now_s)
        with self._store.commit(self._fence) as transaction:
            self._outbox.note_accepted(transaction, message, now_s)
        if self._error:
            log.info("Delivery to %s works again", self._name)
        self._back_off_s, self._error, self._accepted_s = 0, None, now_s

    def _failed(self, message: Message, failure: Undelivered) -> float:
        if str(failure) != self._error:
            log.warning("Delivery to %s is failing, and its alerts wait. %s", self._name, failure)
        self._error, now_s = str(failure), self._clock()
        self._retry_schedule.note_failure(message)
        with self._store.commit(self._fence) as transaction:
            self._outbox.note_failure(transaction, self._error, now_s)
            if isinstance(failure, ContentRefused) and message.announced:
                self._retry_schedule.set_aside(message, now_s)
                if self._retry_schedule.is_hopeless(message, self._accepted_s):
                    self._outbox.remove(transaction, message.entries)
                    self._outbox.note_dropped(transaction, message.announced, "the target kept refusing them")
                return MIN_BACK_OFF_S
        self._back_off_s = min(max(2 * self._back_off_s, MIN_BACK_OFF_S), MAX_BACK_OFF_S)
        return max(failure.wait_s, self._back_off_s)
