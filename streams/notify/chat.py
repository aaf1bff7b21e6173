"""A chat group: one message for each incident, and a digest when those would pass the rate limit.

- A message has the most urgent alert in full, any new advice, and a line for each other alert, within 2,048 bytes.
- An incident is told at once when it begins, reaches a higher level, gets its first advice, or ends. Other news waits
  for the next of those, or for `delivery.follow_up_s`.
- After 10 messages in a minute, one goes every 10 seconds. Incidents that pile up go as a digest, gravest first.
- Alerts that opened and resolved unsent are listed in one note, after the live ones.
- Messages are plain text. Characters that would make a mention, a link or a style are replaced by full-width ones.
"""

from collections.abc import Iterable, Iterator

from streams.domain.outputs.records.alerts import Alert
from streams.notify.channel import Channel
from streams.notify.chat_text import PHRASES, ChatText, fitting, plain
from streams.notify.summaries import DailySummary
from streams.notify.threads import AlertThread, LastSent, Message, message_of

MAX_BYTES = 2048  # WeCom's limit, the lowest of the three; a longer message would not be read anyway
MAX_LINK = 450
# At most 16 in any minute. DingTalk and WeCom allow 20, and DingTalk bars a robot that sends more for 10 minutes.
BURST, BURST_GAP_S, STEADY_GAP_S = 10, 0.5, 10


class Chat(Channel):
    """A chat group, which takes plain text at a limited rate."""

    def has_news(self, thread: AlertThread) -> bool:
        if not thread.news or not thread.sent_before:
            return bool(thread.news)
        now, before = thread.latest_news, thread.sent_before.alert
        return (
            thread.is_over
            or now.level != before.level
            or thread.brings_advice()
            or bool(now.acknowledged_by and not before.acknowledged_by)
        )

    def room(self, attempts_s: list[float], now_s: float) -> float:
        return BURST - sum(now_s - at_s < 60 for at_s in attempts_s)

    def pause_s(self, attempts_s: list[float], now_s: float) -> float:
        gap_s = BURST_GAP_S if self.room(attempts_s, now_s) > 0 else STEADY_GAP_S
        return max(0, gap_s - abs(now_s - attempts_s[-1])) if attempts_s else 0

    def messages(
        self, threads: list[AlertThread], sent_before: dict[str, LastSent], room: float, now_s: float
    ) -> Iterator[Message]:
        threads = sorted(threads, key=_urgency)
        text = ChatText(self._target.language, _still_open(threads, sent_before.values()))
        sent: dict[str, list[LastSent]] = {}
        for one in sent_before.values():
            sent.setdefault(_incident(one.alert), []).append(one)
        live = {*sent, *(_incident(thread.latest) for thread in threads if not thread.is_over)}
        incidents: dict[str, list[AlertThread]] = {}
        for thread in threads:
            if _incident(thread.latest) in live:
                incidents.setdefault(_incident(thread.latest), []).append(thread)
        due = [some for id_, some in incidents.items() if self._is_due(some, sent.get(id_, []), now_s)]
        if len(due) > max(room, 1):
            yield self._digest(text, due)
        elif due:
            yield self._message(text, due[0], sent.get(_incident(due[0][0].latest), []))
        elif missed := [thread for thread in threads if _incident(thread.latest) not in live]:
            footer = self._footer(None)
            yield message_of("\n".join([*text.missed(missed, _space_above(footer)), footer]), missed)

    def test_payload(self, now_s: float) -> str:
        return f"{PHRASES[self._target.language]['test']}\n{self._footer(None)}"

    def summary_payload(self, summary: DailySummary) -> str:
        link = (
            f"{str(self._target.board).rstrip('/')}/history?to={summary.date}" if self._target.board else ""
        )
        lines, footer = list(map(plain, summary.lines)), self._signed(link)
        return "\n".join([*lines[: fitting(lines, _space_above(footer))], footer])

    def _is_due(self, threads: list[AlertThread], sent: list[LastSent], now_s: float) -> bool:
        """An incident that begins, grows graver, gets its first advice or ends is told at once.

        Lesser news is gathered. That some of its alerts have resolved is no reason for a message.
        """
        if not sent or not _still_open(threads, sent):
            return True
        if any(one.brings_advice(sent) for one in threads):
            return True
        gravest = max(one.alert.level for one in sent)
        has_waited = abs(now_s - max(one.at_s for one in sent)) >= self._settings.delivery.follow_up_s
        return any(has_waited or one.latest_news.level > gravest for one in threads if not one.is_over)

    def _message(self, text: ChatText, threads: list[AlertThread], sent: list[LastSent]) -> Message:
        footer = self._footer(threads[0].latest)
        lines = text.incident(threads, len(_still_open(threads, sent)), _space_above(footer))
        return message_of("\n".join([*lines, footer]), threads)

    def _digest(self, text: ChatText, incidents: list[list[AlertThread]]) -> Message:
        """Those that do not fit wait for the next one."""
        footer, title = self._footer(None), text.phrases["digest"]
        lines = [text.digest_line(threads) for threads in incidents[: MAX_BYTES // 16]]
        shown = fitting(lines, _space_above(f"{title.format(len(lines))}\n{footer}"))
        message = "\n".join([title.format(shown), *lines[:shown], footer])
        return message_of(message, [thread for threads in incidents[:shown] for thread in threads])

    def _footer(self, alert: Alert | None) -> str:
        return self._signed(self._link(alert) if len(self._link(alert)) <= MAX_LINK else self._link(None))

    def _signed(self, link: str) -> str:
        """Names the sender, which gives a robot that demands a keyword one to look for."""
        return f"{self._target.keyword or self._settings.prefix[:40]} {link}".rstrip()


def _incident(alert: Alert) -> str:
    return alert.incident or alert.id


def _has_risen(thread: AlertThread) -> bool:
    return not thread.is_over and (
        not thread.sent_before or thread.latest_news.level > thread.sent_before.alert.level
    )


def _urgency(thread: AlertThread) -> tuple[bool, bool, int, bool]:
    """Of equals, the alert that began the incident comes first."""
    alert = thread.latest_news
    return thread.is_over, not _has_risen(thread), -alert.level, alert.id != alert.incident


def _still_open(threads: list[AlertThread], sent: Iterable[LastSent]) -> list[Alert]:
    latest = {one.alert.id: one.alert for one in sent} | {
        thread.latest.id: thread.latest for thread in threads
    }
    return [alert for alert in latest.values() if alert.status == "open"]


def _space_above(footer: str) -> int:
    return MAX_BYTES - len(footer.encode()) - 1
