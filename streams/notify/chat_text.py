"""The words of chat messages."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime

from streams.catalog.streams import alert_kinds
from streams.core.language import Language
from streams.domain.alerts.wording import advice_lines, explanation, headline
from streams.domain.outputs.records.alerts import Alert
from streams.notify.threads import AlertThread

PHRASES: dict[Language, dict[str, str]] = {
    "en": {
        "action": "Action: {}",
        "acknowledged": "Acknowledged by {}",
        "lasted": "From {} to {}.",
        "more": "… and {} more",
        "related": " (+{} related)",
        "still_open": "Still open in this incident: {}",
        "again": " (a later alert is open)",
        "digest": "Digest of {} incidents",
        "missed": "Already over. These came and went before they could be sent:",
        "test": "This is a test of alert delivery. No action is needed.",
    },
    "zh": {
        "action": "处置措施：{}",
        "acknowledged": "已由 {} 确认",
        "lasted": "{} 至 {}。",
        "more": "……另有 {} 条",
        "related": "（另有 {} 条关联告警）",
        "still_open": "本事件仍有 {} 条告警未解除",
        "again": "（已再次告警，尚未解除）",
        "digest": "告警汇总：共 {} 起事件",
        "missed": "以下告警在送达前已解除：",
        "test": "这是一条告警通知测试消息，无需处置。",
    },
}
LINE_BYTES, EXPLANATION_BYTES, ACTION_BYTES = 200, 450, 750
ADVICE_SHARE = 0.8  # of the room that a message has left

# Mentions, tags and markdown are made of these. Their full-width forms read the same and mean nothing.
_INERT = str.maketrans("<>@[]*~`", "＜＞＠［］＊～｀")
_LINK = re.compile(r":(?=//)|(?<=\w)\.(?=[a-z]{2}|\d+\.\d)", re.IGNORECASE)


def plain(text: str) -> str:
    """On one line, with nothing that a chat client would turn into a mention, a link or a style."""
    line = "".join(c for c in " ".join(text.split()) if unicodedata.category(c) not in ("Cc", "Cf"))
    return _LINK.sub(lambda found: {":": "：", ".": "．"}[found[0]], line).translate(_INERT)


def cut(text: str, max_bytes: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= max_bytes else encoded[: max_bytes - 3].decode(errors="ignore") + "…"


def fitting(lines: list[str], max_bytes: int) -> int:
    """How many of the first lines fit."""
    for n, line in enumerate(lines):
        if (max_bytes := max_bytes - len(line.encode()) - 1) < 0:
            return n
    return len(lines)


def _topic_of(alert: Alert) -> tuple[str, str, date | None]:
    return alert.kind, alert.subject, alert.travel_date


class ChatText:
    """Writes chat messages, from threads that come most urgent first.

    A late resolution says so if a `live` alert on the same subject is open.
    """

    def __init__(self, language: Language, live: Iterable[Alert]) -> None:
        self._language, self.phrases, self._live = language, PHRASES[language], set(map(_topic_of, live))

    def incident(self, threads: list[AlertThread], still_open: int, max_bytes: int) -> list[str]:
        """The first alert in full, any new advice, and a line for each other alert."""
        alert = threads[0].latest_news
        lines = [
            self._headline(alert),
            cut(plain(explanation(alert, alert_kinds()[alert.kind], self._language)), EXPLANATION_BYTES),
        ]
        if alert.status == "resolved":
            lines.append(self._lasted(alert))
        elif alert.action:
            lines.append(self._said("action", alert.action, ACTION_BYTES))
        if alert.acknowledged_by:
            lines.append(self._said("acknowledged", alert.acknowledged_by, LINE_BYTES // 2))
        if still_open and any(thread.is_over for thread in threads):
            lines.append(self.phrases["still_open"].format(still_open))
        if advised := [thread.latest for thread in threads if thread.brings_advice()]:
            longest = max(advised, key=lambda one: one.advice.queue_without if one.advice else 0)
            used = len("\n".join(lines).encode())
            advice = list(map(plain, advice_lines(longest, self._language)))
            lines = self._listed(lines, advice, used + int(ADVICE_SHARE * (max_bytes - used)))
        return self._listed(lines, [self._headline(thread.latest_news) for thread in threads[1:]], max_bytes)

    def digest_line(self, threads: list[AlertThread]) -> str:
        alert = threads[0].latest_news
        line = self._headline(alert) + (
            self.phrases["related"].format(len(threads) - 1) if threads[1:] else ""
        )
        if alert.status == "resolved":
            return line
        if alert.acknowledged_by:
            return f"{line} · {self._said('acknowledged', alert.acknowledged_by, LINE_BYTES // 2)}"
        return f"{line} · {self._said('action', alert.action, LINE_BYTES)}" if alert.action else line

    def missed(self, threads: list[AlertThread], max_bytes: int) -> list[str]:
        lines = [f"{self._headline(thread.latest)} · {self._lasted(thread.latest)}" for thread in threads]
        return self._listed([self.phrases["missed"]], lines, max_bytes)

    def _listed(self, first: list[str], lines: list[str], max_bytes: int) -> list[str]:
        more = self.phrases["more"]
        shown = fitting(lines, max_bytes - len("\n".join([*first, more.format(len(lines))]).encode()))
        return [*first, *lines[:shown], *([more.format(len(lines) - shown)] if lines[shown:] else [])]

    def _headline(self, alert: Alert) -> str:
        level, _, rest = headline(alert, alert_kinds()[alert.kind], self._language).partition("] ")
        again = self.phrases["again"] if alert.status == "resolved" and _topic_of(alert) in self._live else ""
        return cut(f"{level}] {plain(rest)}", LINE_BYTES) + again

    def _lasted(self, alert: Alert) -> str:
        start, end = (datetime.fromisoformat(time) for time in (alert.start, alert.end or alert.start))
        start = min(start, datetime.fromisoformat(alert.raised_at)) if start > end else start  # a prediction
        return self.phrases["lasted"].format(
            f"{start:%m-%d %H:%M}", f"{end:%H:%M}" if start.date() == end.date() else f"{end:%m-%d %H:%M}"
        )

    def _said(self, phrase: str, text: str, max_bytes: int) -> str:
        return cut(self.phrases[phrase].format(plain(text)), max_bytes)
