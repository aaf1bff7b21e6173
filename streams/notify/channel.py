"""What the sender needs to know of each type of target."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import msgspec
from yarl import URL

from streams.core.config import Settings
from streams.domain.outputs.records.alerts import Alert
from streams.notify.posting import Reply, Request, post
from streams.notify.summaries import DailySummary
from streams.notify.threads import AlertThread, LastSent, Message


class Channel(ABC):
    """One type of target: which messages it gets, how fast, and how its replies are read."""

    def __init__(self, settings: Settings, name: str) -> None:
        self._settings, self._name, self._target = settings, name, settings.delivery.targets[name]
        self._url = URL(self._target.url.get_secret_value(), encoded=True)
        self._secret = self._target.secret.get_secret_value() if self._target.secret else None

    def send(self, payload: Any, now_s: float) -> None:
        """Returns when the target has accepted it, or raises `Undelivered`."""
        request = self._request(payload, now_s)
        self._check_reply(post(request, self._name, self._target, self._settings.delivery.timeout_s))

    def has_news(self, thread: AlertThread) -> bool:
        return bool(thread.news)

    def pause_s(self, attempts_s: list[float], now_s: float) -> float:
        """How long the target's rate limit holds back the next request."""
        return 0

    def room(self, attempts_s: list[float], now_s: float) -> float:
        """How many requests may follow each other closely."""
        return float("inf")

    @abstractmethod
    def messages(
        self, threads: list[AlertThread], sent_before: dict[str, LastSent], room: float, now_s: float
    ) -> Iterator[Message]:
        """What to send now, in order. Each thread has news; what is left out stays in the queue."""

    @abstractmethod
    def test_payload(self, now_s: float) -> Any:
        """The payload of a test that nobody can take for a live alert."""

    def summary_payload(self, summary: DailySummary) -> Any:
        return summary

    def _request(self, payload: Any, now_s: float) -> Request:
        return Request(self._url, msgspec.json.encode(payload))

    def _check_reply(self, reply: Reply) -> None:
        reply.raise_for_status()

    def _link(self, alert: Alert | None) -> str:
        """To the alert's page on the board, or to all alerts. Empty if the target has no `board`."""
        query = f"?{urlencode({'id': alert.id})}" if alert else ""
        return f"{str(self._target.board).rstrip('/')}/alerts{query}" if self._target.board else ""
