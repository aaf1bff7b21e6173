"""Every view that the API serves."""

from functools import cache

from streams.catalog.streams import STREAMS
from streams.core.errors import NotFound
from streams.core.language import listed, say
from streams.domain.views import alerts
from streams.domain.views.view import View
from streams.web.views import health, review, search, status


@cache
def all_views() -> dict[str, View]:
    views = (
        View.of(status.status, *STREAMS, rebuild_every_s=1),
        View.of(alerts.incidents, *STREAMS, "alerts"),
        *(view for stream in STREAMS.values() for view in stream.views),
        View.of(alerts.shift, *STREAMS, "alerts"),
        View.of(health.health, "alerts", rebuild_every_s=3),
        View.of(search.search, *STREAMS),
        View.of(review.history, "taps"),
        View.of(review.report),
    )
    return {view.name: view for view in views}


def view_named(name: str) -> View:
    if name not in all_views():
        raise NotFound(say("The views are: {names}.", names=listed(all_views())))
    return all_views()[name]
