"""What is in Redis: whether it suits these settings, how the service is doing, and the models."""

import time
from collections.abc import Iterator
from datetime import date, timedelta

from streams.adapters.redis.identity import check_whole, compare_identity, pseudonyms_of
from streams.adapters.redis.sources import lost_records
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import all_trainers, enabled
from streams.core.config import Settings
from streams.domain.alerts.service_health import REJECTED_SHARE, STALLED_S
from streams.domain.history.days import KINDS, dates_in
from streams.domain.refit.versions import VersionStore
from streams.engine.codec import FORMAT
from streams.engine.state_store import StateStore
from streams.engine.stragglers import partitions_behind
from streams.ingest.outcomes import OUTCOMES, describe
from streams.ops.doctor.result import CheckResult, fault, ok, span, warning


def check_data(store: RedisStore, settings: Settings) -> Iterator[CheckResult]:
    """Faults: the format is newer; a backup is half restored; the data was counted with another zone, `shards` or
    `hash_key`; a partition is 15 minutes behind the rest.

    Warnings: nothing has been committed for a minute; over 5 % of events were rejected; input was lost.
    """
    check_whole(store)
    meta = store.text_fields("meta")
    if "format" not in meta:
        yield ok(f"Nothing is stored under the prefix {settings.prefix} yet.")
        return
    # `pseudonyms_of` would make a key that is missing.
    has_key = bool(settings.hash_key) or (settings.state_path / "hash.key").exists()
    compare_identity(store, settings, pseudonyms_of(settings) if "hash_key" in meta and has_key else None)
    if "hash_key" in meta and not has_key:
        yield fault("The data was counted with a hash_key that is not here.", "Set RAILPULSE_HASH_KEY to it.")
    else:
        yield ok(f"It is in format {meta['format']}, and was counted with these settings.")
    if int(meta["format"]) < FORMAT:
        yield warning(
            f"This release uses format {FORMAT}, and will migrate the data. There is no way back but a backup.",
            "Make one with `railpulse history export`, and then start `railpulse run`.",
        )
        return
    tomorrow = date.today() + timedelta(1)
    if future := sorted(day for kind in KINDS for day in dates_in(StateStore(store), kind) if day > tomorrow):
        yield fault(
            f"The history reaches {future[-1]}, in the future, and forecasts start from there.",
            f"Run `railpulse history delete --from {future[0]} --to {future[-1]}`.",
        )
    for stream in enabled(settings):
        yield from _stream(store, stream.name)


def _stream(store: RedisStore, name: str) -> Iterator[CheckResult]:
    if lost := lost_records(store, name):
        yield warning(
            f"{name}: the input has lost {lost:,} records or more.",
            f"The workers' logs say which, and why. Delete the key {store.key(f'{name}:lost')} to clear this.",
        )
    if not (status := store.text_fields(f"{name}:status")):
        return
    accounts = {key: int(n) for key, n in status.items() if ":" in key or key in OUTCOMES[:2]}
    found = f"{name}: {describe(accounts)}."
    if int(status["rejected"]) > REJECTED_SHARE * int(status["read"]):
        yield warning(
            found, f"See where they came from with `railpulse rejects list`, and check [{name}.mapping]."
        )
    else:
        yield ok(found)
    for partition, behind_s in partitions_behind(status).items():
        yield fault(
            f"{name}: partition {partition} is {span(behind_s)} behind the rest, and minutes close without it.",
            "Check the clock and the backlog of whatever writes to that partition.",
        )
    if (age_s := time.time() - float(status["updated_at_s"])) > STALLED_S:
        yield warning(
            f"{name}: nothing has been committed for {span(age_s)}.", "Start `railpulse run`, or see its log."
        )


def check_models(store: RedisStore) -> Iterator[CheckResult]:
    """Faults: the weights in service do not load.

    Warnings: the last refit failed.
    """
    unfitted = []
    for name, trainer in all_trainers().items():
        versions, refit = VersionStore(StateStore(store), trainer), f"Run `railpulse models refit {name}`."
        catalogue = versions.catalogue()
        serving = catalogue.version_in_service
        if serving and versions.load(serving.number) is None:
            yield fault(
                f"{name}: the weights of version {serving.number} are missing or do not suit this release.",
                refit,
            )
        elif catalogue.versions and catalogue.versions[-1].outcome == "failed":
            yield warning(f"{name}: the last refit failed.", refit)
        elif serving:
            yield ok(f"{name}: {serving.describe()}.")
        else:
            unfitted.append(name)
    if unfitted:
        yield ok(
            f"None in service yet for {', '.join(unfitted)}. `railpulse history import` gives them a start."
        )
