"""The list of streams, and what follows from it. To add a stream, add it to `STREAMS`."""

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.daily.trainer import DAILY
from streams.domain.alerts.kinds import SERVICE_ALERTS, AlertKind
from streams.domain.refit.trainer import Trainer
from streams.domain.stream import Stream
from streams.ingest.layouts import Layout
from streams.metro.stream import TAPS
from streams.railway.stream import QUERIES

STREAMS = {stream.name: stream for stream in (TAPS, QUERIES)}


def enabled(settings: Settings) -> list[Stream]:
    return [stream for stream in STREAMS.values() if stream.source(settings).enabled]


def all_layouts(settings: Settings) -> list[Layout]:
    return [layout for stream in STREAMS.values() for layout in stream.layouts(settings)]


def all_trainers() -> dict[str, Trainer]:
    """The quick ones first, since refits take turns."""
    trainers = [*(trainer for stream in STREAMS.values() for trainer in stream.trainers), DAILY]
    return {trainer.name: trainer for trainer in sorted(trainers, key=lambda trainer: trainer.is_slow)}


def alert_kinds() -> dict[str, AlertKind]:
    kinds = (*(kind for stream in STREAMS.values() for kind in stream.alert_kinds), *SERVICE_ALERTS)
    return {kind.name: kind for kind in kinds}


def check_alert_kinds(settings: Settings) -> None:
    """Refuses a delivery target that asks for a kind of alert that does not exist."""
    for name, target in settings.delivery.targets.items():
        if unknown := set(target.kinds) - alert_kinds().keys():
            raise UserError(
                f"Bad setting: delivery.targets.{name}.kinds: no kind of alert is called {min(unknown)}; "
                f"choose from {', '.join(alert_kinds())}."
            )
