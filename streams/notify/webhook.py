"""A plain webhook: one POST for each change, whose body is the alert's JSON. Any 2xx status accepts it.

The headers are those of the Standard Webhooks specification:

- `webhook-id` is the same on every repeat of one change.
- `webhook-timestamp` is in seconds since the epoch.
- `webhook-signature` is `v1,` and the Base64 of HMAC-SHA256 over `ID.TIMESTAMP.BODY`. The key is `secret`, or the
  Base64 after its `whsec_`.

The test alert of `doctor` has the kind `test`, and is already resolved.
"""

import base64
import hashlib
import hmac
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from streams.core.local_time import LocalTime
from streams.domain.outputs.records.alerts import Alert
from streams.notify.channel import Channel
from streams.notify.posting import Request
from streams.notify.summaries import DailySummary
from streams.notify.threads import AlertThread, LastSent, Message


def signature(secret: str, id_: str, timestamp: str, body: bytes) -> str:
    key = secret.encode()
    if secret.startswith("whsec_"):
        with suppress(ValueError):
            key = base64.b64decode(secret.removeprefix("whsec_") + "==")
    return (
        "v1," + base64.b64encode(hmac.digest(key, f"{id_}.{timestamp}.".encode() + body, "sha256")).decode()
    )


class Webhook(Channel):
    """Posts each change to an alert on its own, in order."""

    def messages(
        self, threads: list[AlertThread], sent_before: dict[str, LastSent], room: float, now_s: float
    ) -> Iterator[Message]:
        for thread in threads:
            news, settled = dict(thread.news), []
            for place, alert in thread.entries:
                settled.append((place, alert))
                if place in news:
                    yield Message(alert, settled, [alert])
                    settled = []

    def test_payload(self, now_s: float) -> Alert:
        now = LocalTime(self._settings.time).iso(int(now_s // 60))
        return Alert(
            id=f"test:doctor:{now_s:.0f}",
            incident=f"test:doctor:{now_s:.0f}",
            change="resolved",
            kind="test",
            subject="doctor",
            ends=["doctor"],
            status="resolved",
            severity="warning",
            start=now,
            end=now,
            raised_at=now,
            observed=0,
            expected=0,
            window_minutes=None,
            revision=1,
            stale=False,
        )

    def _request(self, payload: Alert | DailySummary, now_s: float) -> Request:
        # Hashed, because an alert's own id holds a station's name, which no header can carry.
        change = f"{self._settings.prefix}:{payload.id}:{payload.revision}"
        id_, timestamp = hashlib.sha256(change.encode()).hexdigest()[:32], str(int(now_s))
        body, headers = msgspec.json.encode(payload), {"webhook-id": id_, "webhook-timestamp": timestamp}
        if self._secret:
            headers["webhook-signature"] = signature(self._secret, id_, timestamp, body)
        return Request(self._url, body, headers)
