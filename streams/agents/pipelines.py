"""The input streams that the service runs, and the models that learn from them."""

from streams.config import Settings
from streams.daily.learner import DAILY
from streams.periods.learner import PERIODS
from streams.queries.pipeline import QUERIES
from streams.spine.pipeline import Pipeline
from streams.taps.pipeline import TAPS

PIPELINES = {pipeline.name: pipeline for pipeline in (TAPS, QUERIES)}
# The quickest first, since refits take turns.
LEARNERS = {learner.name: learner for learner in (PERIODS, *QUERIES.learners, *TAPS.learners, DAILY)}


def enabled(settings: Settings) -> list[Pipeline]:
    return [pipeline for pipeline in PIPELINES.values() if pipeline.source(settings).enabled]
