"""How far the figures can be trusted to be those of now."""

import time
from importlib.metadata import version
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from streams.catalog.streams import STREAMS
from streams.domain.alerts.service_health import LAGGING_MINUTES, behind_s
from streams.domain.outputs.records.base import Time
from streams.domain.views.data import ViewData

STOPPED_AFTER_S = 20  # the leader commits every 5 seconds at least, or 10 behind a backlog
BEHIND_AFTER_S = LAGGING_MINUTES * 60
RELEASE = version("railpulse")

State = Literal["waiting", "live", "quiet", "behind", "feed_stopped", "service_stopped"]


class Feed(msgspec.Struct):
    """How fresh one input is."""

    state: Annotated[State, Meta(description="`quiet`: no events come, and none are due.")]
    time: Annotated[Time | None, Meta(description="Minutes have closed up to this.")] = None
    behind_s: Annotated[
        int | None, Meta(description="From then to the wall clock, or how late events come.")
    ] = None
    event_age_s: Annotated[int | None, Meta(description="Since an event was last counted.")] = None
    commit_age_s: Annotated[int | None, Meta(description="Since the leader last committed.")] = None


class Status(msgspec.Struct):
    """The time, and how fresh each input is."""

    now: Annotated[Time, Meta(description="The wall clock, or the feed's own time if that is of old dates.")]
    notice: Annotated[str, Meta(description="`simulated` in the demo.")]
    release: str
    feeds: Annotated[dict[str, Feed], Meta(description="`taps` and `queries`.")]


def status(data: ViewData) -> Status:
    """The age of the data, and whether the feeds and the service are running."""
    feeds = {stream: _feed(data, stream) for stream in STREAMS}
    return Status(data.time.iso(data.now), data.notice, RELEASE, feeds)


def _feed(data: ViewData, stream: str) -> Feed:
    stored, now_s = data.status(stream), time.time()
    if not (stored and STREAMS[stream].source(data.settings).enabled):
        return Feed("waiting")
    feed = Feed("live", stored.get("closed_until"), behind_s(stored, now_s))
    feed.commit_age_s = round(now_s - float(stored["updated_at_s"]))
    feed.event_age_s = round(now_s - float(stored["counted_at_s"])) if "counted_at_s" in stored else None
    if feed.commit_age_s > STOPPED_AFTER_S:
        feed.state = "service_stopped"
    elif feed.behind_s is None or feed.event_age_s is None:
        feed.state = "waiting"
    elif feed.event_age_s > data.settings.web.stale_after_s:
        is_due = feed.behind_s > BEHIND_AFTER_S or STREAMS[stream].are_events_expected(data)
        feed.state = "feed_stopped" if is_due else "quiet"
    elif feed.behind_s > BEHIND_AFTER_S + data.settings.time.grace_s and not data.notice:
        feed.state = "behind"
    return feed
