"""The stream of fare-gate taps."""

from streams.domain.stream import Stream
from streams.metro.aggregator import TapAggregator
from streams.metro.alert_kinds import ALERT_KINDS
from streams.metro.flow.trainer import FLOW
from streams.metro.periods.trainer import PERIODS
from streams.metro.replay import TapReplay
from streams.metro.taps.admission import PlacePolicy
from streams.metro.taps.decoder import TapDecoder
from streams.metro.taps.engine import TapEngine
from streams.metro.taps.places import MAX_PLACES
from streams.metro.views.count_range import COUNTS
from streams.metro.views.day import are_taps_expected
from streams.metro.views.lines import LINES
from streams.metro.views.metro import METRO, STATION
from streams.metro.views.od_range import OD

TAPS = Stream(
    "taps",
    TapDecoder,
    MAX_PLACES,
    TapEngine,
    TapAggregator,
    replay=TapReplay,
    trainers=(PERIODS, FLOW),
    admission=PlacePolicy,
    alert_kinds=ALERT_KINDS,
    views=(METRO, STATION, LINES, COUNTS, OD),
    are_events_expected=are_taps_expected,
    revised_topics=("counts", "od", "periods", "alerts"),
)
