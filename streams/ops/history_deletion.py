"""Deleting days of history, with the model versions that learnt from them."""

from datetime import date, timedelta

from streams.adapters.redis.store import RedisStore
from streams.domain.history.days import KINDS, dates_in, history_key, mark_history_changed
from streams.domain.refit.trainer import Trainer
from streams.domain.refit.versions import VersionStore, catalogue_key
from streams.engine.state_store import StateStore


def delete_days(
    store: RedisStore, first: date, last: date, trainers: list[Trainer]
) -> tuple[dict[str, list[date]], list[Trainer]]:
    """In one commit. Returns the days deleted by kind of history, and the models that now need a refit."""
    state, deleted, affected = StateStore(store), {}, []
    fences = {catalogue_key(one.name): store.get(catalogue_key(one.name)) for one in trainers}
    for kind in KINDS:
        if days := [day for day in dates_in(state, kind) if first <= day <= last]:
            deleted[kind] = days
            state.put_fields(history_key(kind), dict.fromkeys(map(date.isoformat, days)))
    for trainer in trainers:
        kinds = (trainer.history, *trainer.other_histories)
        if gone := [day for kind in kinds for day in deleted.get(kind, ())]:
            # A version that ends after all the days that are left was also shaped by a deleted one.
            newest_left = max(dates_in(state, trainer.history), default=date.min)
            VersionStore(state, trainer).withdraw_since(min(*gone, newest_left + timedelta(1)))
            affected.append(trainer)
    if deleted:
        mark_history_changed(state)
        with store.commit(fences) as transaction:
            store.write(transaction, state, "")
    return deleted, affected
