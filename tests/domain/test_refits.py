"""Stored models, on the days of the simulated sample: how they are replaced, and what they have learnt."""

import json
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pytest

from models.daily import training as daily_training
from models.daily.model import DailyModel
from models.flow import training as flow_training
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import all_trainers
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.domain.history.daily import DailyHistory
from streams.domain.history.days import IMPORTED_KEY
from streams.domain.refit.refit import is_due, refit
from streams.domain.refit.versions import ServingModel, VersionStore
from streams.engine.codec import pack, unpack
from streams.engine.state_store import StateStore
from streams.ops.backup.backup import restore
from streams.service.refitter import refit_and_commit
from tests.railway.test_refits import trainer as number_learner
from tests.servers import eventually
from tests.stored.test_released import RELEASED

SETTINGS, LAST_DAY = Settings(), date(2025, 3, 11)


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    train = daily_training.train
    monkeypatch.setattr(daily_training, "train", lambda history, method, _: train(history, method, budget=2))
    monkeypatch.setattr(flow_training, "MAX_UPDATES", 100)


@pytest.fixture
def store(redis_server):
    store = RedisStore(redis_server.url, "railpulse")
    restore(store, SETTINGS, RELEASED[0] / "backup", history_only=True)
    return store


def forget_models(store):
    store.redis.unlink(*store.redis.keys(store.key("models:*")))


def same(one, other):
    ours, theirs = one.to_arrays(), other.to_arrays()
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("name", all_trainers())
def test_accepted_model_has_learnt_from_its_held_out_days(store, name):
    forget_models(store)
    trainer, state = all_trainers()[name], StateStore(store)
    version, task = refit(trainer, SETTINGS, state), trainer.task(SETTINGS, state)
    assert (version.outcome, version.last_day) == ("accepted", LAST_DAY) and version.error
    serving = ServingModel(state, trainer).model()
    assert not same(serving, task.fit(None, True))
    assert same(serving, task.fit(None, False))


@dataclass
class Memory:
    """Makes no error on a day that it has learnt, and one of `skill` on any other."""

    skill: float
    last_day: int

    def to_arrays(self):
        return {"all": np.array([self.skill, self.last_day], float)}


def outcome_on(state, day, skill, held_out=3):
    def error(model):
        return model.skill * np.mean([one > model.last_day for one in range(day - held_out + 1, day + 1)])

    task = replace(
        number_learner().task(),
        fit=lambda _, holds_out: Memory(skill, day - held_out * holds_out),
        error=error if held_out else None,
        last_day=date(2025, 3, day),
        held_out_from=date(2025, 3, day - held_out + 1),
    )
    trainer = replace(number_learner(), task=lambda *_: task, load=lambda arrays: Memory(*arrays["all"]))
    return refit(trainer, SETTINGS, state).outcome


def test_model_in_service_gains_nothing_by_having_learnt_the_held_out_days():
    state = StateStore()
    assert outcome_on(state, 9, 5, held_out=0) == "accepted"
    outcomes = [
        outcome_on(state, day, skill) for day, skill in [(10, 5), (11, 4), (11, 4), (12, 4.5), (13, 3)]
    ]
    assert outcomes == ["accepted", "accepted", "accepted", "worse", "accepted"]


def test_unjudged_model_is_the_bar_on_days_that_it_has_not_learnt():
    state = StateStore()
    assert [outcome_on(state, 9, 5, held_out=0), outcome_on(state, 12, 6)] == ["accepted", "worse"]


def test_models_of_format_1_say_what_they_learnt_and_are_the_bar_for_a_refit_that_is_due(store):
    state = StateStore(store)
    assert all(is_due(trainer, state) for trainer in all_trainers().values())
    versions = VersionStore(state, all_trainers()["daily"])
    (old,) = versions.catalogue().versions
    assert old.last_day == versions.load(1).last_day == LAST_DAY - timedelta(14)
    assert refit(all_trainers()["daily"], SETTINGS, state).error_in_service == pytest.approx(
        old.error, rel=1e-3
    )


def test_daily_refit_tries_as_many_networks_as_the_settings_allow(store, monkeypatch):
    budgets = []

    def train(history, method, budget=daily_training.BUDGET):
        budgets.append(budget)
        return DailyModel.untrained()

    monkeypatch.setattr(daily_training, "train", train)
    refit(all_trainers()["daily"], Settings(forecasts={"daily_budget": 12}), StateStore(store))
    assert budgets == [12]


def outdate(store, name, how=lambda blob: pack({f"old.{key}.": one for key, one in unpack(blob)[0].items()})):
    for key in store.redis.keys(store.key(f"models:{name}:*")):
        for number, blob in store.redis.hgetall(key).items():
            store.redis.hset(key, number, how(blob))


@pytest.mark.parametrize("name", all_trainers())
def test_outdated_model_serves_nothing_and_is_replaced_by_a_refit_that_it_makes_due(store, name):
    trainer = all_trainers()[name]
    refit_and_commit(trainer, SETTINGS, store, only_if_due=True)
    outdate(store, name)
    assert ServingModel(StateStore(store), trainer).model() is None and is_due(trainer, StateStore(store))
    version = refit_and_commit(trainer, SETTINGS, store, only_if_due=True)
    assert version.outcome == "accepted" and ServingModel(StateStore(store), trainer).model()
    assert not is_due(trainer, StateStore(store))
    with pytest.raises(UserError, match="No earlier version"):
        VersionStore(StateStore(store), trainer).roll_back()


def test_damaged_model_is_listed_as_outdated_and_a_running_service_replaces_it(store, without_broker):
    outdate(store, "periods", lambda blob: blob[:-9])

    def listed():
        return without_broker.command("models", "list").stdout.partition("presale")[0]

    assert "outdated" in listed() and "*" not in listed()
    without_broker.start_worker().ready()
    eventually(lambda: "* version 4, accepted" in listed(), 120)


def first_dates(store):
    return {json.loads(one)["first_date"] for one in store.text_fields("forecasts:daily").values()}


def test_deleting_a_mistyped_day_brings_the_forecasts_of_a_running_service_back(store, without_broker):
    DailyHistory(state := StateStore(store), SETTINGS.retention).write({date(2052, 3, 23): {"North": 5329}})
    state.put(IMPORTED_KEY, b"as an earlier release imported it")
    store.save(state)
    for trainer in all_trainers().values():
        refit_and_commit(trainer, SETTINGS, store, only_if_due=True)
    assert first_dates(store) == {"2052-03-24"}
    without_broker.start_worker().ready()
    assert "history delete --from 2052-03-23" in without_broker.command("doctor", check=False).stdout
    said = without_broker.command("history", "delete", "--from", "2052-03-23", "--to", "2052-03-23").stdout
    assert "daily: 1" in said and first_dates(store) == {"2025-03-12"}
    assert ServingModel(StateStore(store), all_trainers()["daily"]).model().last_day <= LAST_DAY
    eventually(lambda: "2025-03-12" in {one.get("first_date") for one in without_broker.records("forecasts")})


def test_deleted_days_leave_every_history_and_take_the_models_that_learnt_them(store, without_broker):
    store.redis.hset(store.key("history:journeys"), "2025-03-05", "timings")
    kinds = ("flow", "od", "daily", "queries", "journeys")
    before = {kind: set(store.field_names(f"history:{kind}")) for kind in kinds}
    without_broker.command("history", "delete", "--from", "2025-03-04", "--to", "2025-03-05")
    for kind, days in before.items():
        assert set(store.field_names(f"history:{kind}")) == days - {"2025-03-04", "2025-03-05"} != days
    for name, trainer in all_trainers().items():
        first, *_, newest = VersionStore(StateStore(store), trainer).catalogue().versions
        assert first.outcome == ("accepted" if name == "daily" else "withdrawn")  # it had learnt to February
        assert newest.last_day == LAST_DAY


def test_deleting_all_days_leaves_no_model_and_no_forecast(store, without_broker):
    for span, said in ((["2025-03-05", "2025-03-04"], "after"), (["2020-01-01", "2020-01-02"], "no day")):
        done = without_broker.command("history", "delete", "--from", span[0], "--to", span[1], check=False)
        assert said in done.stderr + done.stdout
    without_broker.command("history", "delete", "--from", "2020-01-01", "--to", "2099-01-01")
    assert not first_dates(store) and "*" not in without_broker.command("models", "list").stdout
    assert not any(is_due(trainer, StateStore(store)) for trainer in all_trainers().values())
