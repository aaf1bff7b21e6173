"""One target on a real Redis, with a clock that the test moves."""

import time

from msgspec.structs import replace

from streams.core.config import Settings
from streams.domain.outputs.records.alerts import Alert
from streams.notify.outbox import enqueue, target_statuses
from streams.notify.sender import LOOK_AGAIN_S, Sender

START = "2025-03-12T08:30:00+08:00"


def opened(subject="West", severity="warning", kind="surge", **more):
    id_ = f"{kind}:{subject}:{START}"
    fields = {
        "incident": id_,
        "start": START,
        "stale": False,
        "measure": "entries",
        "window_minutes": 5,
    } | more
    facts = {
        "status": "open",
        "end": None,
        "raised_at": START,
        "observed": 900,
        "expected": 300,
        "revision": 1,
    }
    return Alert(
        id=id_, kind=kind, subject=subject, ends=subject.split(">"), severity=severity, **facts, **fields
    )


def revised(alert, **changes):
    return replace(alert, revision=alert.revision + 1, **changes)


def resolved(alert, **changes):
    return revised(alert, status="resolved", change="resolved", end="2025-03-12T08:50:00+08:00", **changes)


def commit(store, settings, *alerts):
    with store.commit({}) as transaction:
        enqueue(transaction, store, settings, alerts)


class Desk:
    def __init__(self, store):
        self.store, self.now_s = store, time.time()

    def clock(self):
        return self.now_s

    def summarise(self, day, language):
        return [f"{day} in {language}", "@all"]

    def configure(self, target, **delivery):
        """Also what a restart does."""
        self.settings = Settings(delivery={"targets": {"ops": target}, **delivery})
        self.sender = Sender(
            "ops",
            self.settings,
            self.store,
            self.summarise,
            self.clock,
        )

    def commit(self, *alerts):
        commit(self.store, self.settings, *alerts)

    def run(self, seconds=10):
        """As the courier's thread would, but with no waiting."""
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            pause_s = self.sender.step()
            self.now_s += min(LOOK_AGAIN_S, until_s - self.now_s) if pause_s is None else pause_s

    def tell(self, *alerts, seconds=10):
        self.commit(*alerts)
        self.run(seconds)

    @property
    def status(self):
        return target_statuses(self.store, self.settings)[0]
