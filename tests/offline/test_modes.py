from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from models.modes import boosting, tuning
from models.modes.sensitivity import accuracy_lost
from models.modes.variables import inputs_of
from streams.cli.modes import app
from streams.core.errors import UserError
from streams.engine.codec import pack, unpack
from streams.offline.modes.model import load, save
from streams.offline.modes.roles import Roles
from streams.offline.modes.scenarios import read_scenario
from streams.offline.modes.shares import predict_shares, shares_with_intervals
from streams.offline.modes.study import study
from streams.offline.modes.survey import read_survey
from streams.offline.modes.travellers import read_travellers
from tests.offline.surveys import MODES, simulated, true_probabilities
from tests.reports import untranslated

NEW = simulated(200, seed=1)


@pytest.fixture(scope="module", autouse=True)
def _short_searches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "GENERATIONS", 2)
        patch.setattr(boosting, "ROUNDS", (15, 30))
        yield


def modes(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modes")
    simulated(400).to_csv(folder / "survey.csv", index=False)
    options = "--target", "mode", "--out", folder / "model", "--what-if", "bus time -20%"
    return folder / "model", modes("fit", folder / "survey.csv", *options)


def predict(model, table, *options):
    table.to_csv("new.csv", index=False)
    said = modes("predict", model, "new.csv", "--out", "out.csv", *options)
    return pd.read_csv("out.csv"), said


def studied(table, **options):
    table.to_csv("survey.csv", index=False)
    return study(read_survey(Path("survey.csv"), Roles("mode")), **options)


def test_each_traveller_gets_a_row_in_order_with_nearly_the_true_probabilities(fitted):
    found, said = predict(fitted[0], NEW)
    assert list(found) == ["mode", "p_bus", "p_car", "p_walk"]
    likely = found.iloc[:, 1:].to_numpy()
    assert likely.sum(axis=1) == pytest.approx(1)
    assert found["mode"].tolist() == np.take(MODES, likely.argmax(axis=1)).tolist()
    assert np.abs(likely - true_probabilities(NEW)).mean() < 0.05
    assert f"accuracy {100 * (found['mode'] == NEW['mode']).mean():.1f} %" in said

    alone, _ = predict(fitted[0], NEW.iloc[[7], -2:0:-1].rename(columns=str.upper))
    assert alone.iloc[0, 1:].tolist() == pytest.approx(likely[7])


def test_a_scenario_gives_what_the_changed_table_would_and_nearly_the_true_shift(fitted):
    faster = NEW.assign(**{"bus time": 0.8 * NEW["bus time"]})
    found, said = predict(fitted[0], NEW, "--what-if", "bus time -20%", "--weight", "age")
    assert found["if1_p_bus"].tolist() == pytest.approx(predict(fitted[0], faster)[0]["p_bus"].tolist())
    shift = np.average(found["if1_p_bus"] - found["p_bus"], weights=NEW["age"])
    assert f"({100 * shift:+.1f})" in said
    assert shift == pytest.approx(
        (true_probabilities(faster) - true_probabilities(NEW))[:, 0].mean(), abs=0.02
    )
    assert "beyond the surveyed bus time" in predict(fitted[0], NEW, "--what-if", "bus time +200%")[1]


def test_intervals_hold_their_figures_and_are_saved_with_the_model(fitted):
    model = load(fitted[0])
    simulated(12_000, seed=2).to_csv("new.csv", index=False)  # more than the intervals are worked out on
    answers, scenario = read_travellers(Path("new.csv"), model).answers, "bus time -20%"
    found = shares_with_intervals(model, answers, None, [read_scenario(scenario, model.variables)])
    for (low, high), inside in ((found.intervals.shares, found.shares), (found.intervals.moves, found.moves)):
        assert ((low < inside) & (inside < high) & (high - low < 15)).all()
    assert predict(fitted[0], NEW, "--what-if", scenario)[1].count("90% interval") == 2


def test_an_interval_is_as_wide_as_a_share_of_households_is_uncertain_however_often_each_is_asked():
    table = simulated(600)[::2].loc[lambda rows: rows.index.repeat(3)]
    found = studied(table, candidate="logit").shares([])
    share, (low, high) = found.shares[0] / 100, found.intervals.shares[:, 0]
    binomial = 100 * 2 * 1.645 * np.sqrt(share * (1 - share) / 300)
    assert np.mean((high - low) / binomial) == pytest.approx(1.1, abs=0.3)


def test_a_model_file_with_no_refits_predicts_and_says_that_it_has_no_intervals(fitted):
    arrays, about = unpack(fitted[0].read_bytes())
    del about["model"]["refits"]
    Path("plain").write_bytes(pack(arrays, about))
    found, said = predict("plain", NEW, "--what-if", "bus time -20%")
    assert found.equals(predict(fitted[0], NEW, "--what-if", "bus time -20%")[0])
    assert "gives no intervals" in said and "90%" not in said


def test_the_chinese_report_keeps_only_the_surveys_own_words_in_english():
    table = simulated(80).assign(wave=1, seat=["1", "2", "3+", None] * 20)
    table.loc[0, "age"], table.loc[1, "mode"], table.loc[2, "mode"] = -1, "ferry", None
    table.to_csv("survey.csv", index=False)
    options = "--what-if", "bus time +200%", "--lang", "zh"
    modes("fit", "survey.csv", "--target", "mode", "--out", "zh.model", *options)
    assert untranslated("zh.html", *table, *MODES, "ferry", "yes", "no", "Logit") == []
    assert "现状" in predict("zh.model", table, *options)[1]


def test_the_report_has_every_part(fitted):
    page = fitted[0].with_suffix(".html").read_text()
    for heading in (
        "If bus time -20%",
        "Scores",
        "Mode shares",
        "Confusion",
        "Logit coeff",
        "What the accuracy",
    ):
        assert f"<h2>{heading}" in page
    assert "<td>licence: no</td>" in page
    assert all(f"\n{name} " in fitted[1] for name in ("ls-svm", "logit", "trees", "blend", "bus time -20%"))


def test_a_missing_column_or_a_word_among_numbers_is_refused_by_name(fitted):
    with pytest.raises(UserError, match="no column called age, licence"):
        predict(fitted[0], NEW.drop(columns=["age", "licence"]))
    with pytest.raises(UserError, match="row 2, has age 'old'"):
        predict(fitted[0], NEW.assign(age="old"))


def test_an_unseen_category_or_a_blank_is_named_and_takes_the_typical_answer(fitted):
    median = simulated(400)["age"].median()
    found, said = predict(fitted[0], NEW[:2].assign(licence="learner", age=[None, -1]))
    assert "In 2 rows licence is 'learner', which the survey never had" in said
    assert "age is unknown in 2 rows" in said
    pd.testing.assert_frame_equal(found, predict(fitted[0], NEW[:2].assign(licence="yes", age=median))[0])


def test_a_newer_damaged_or_foreign_model_file_is_refused(fitted):
    arrays, about = unpack(blob := fitted[0].read_bytes())
    Path("newer").write_bytes(pack(arrays, about | {"format": 2, "model": None}))
    with pytest.raises(UserError, match="format 2"):
        load(Path("newer"))
    for foreign in (b"", b"mode,age\n", blob[:-99], pack({}), pack({}, {"kind": "flow"}), pack({}, about)):
        Path("foreign").write_bytes(foreign)
        with pytest.raises(UserError, match="not a mode choice model"):
            load(Path("foreign"))


def test_no_input_is_overwritten(fitted):
    with pytest.raises(UserError, match="also uses"):
        modes("fit", "survey.csv", "--target", "mode", "--out", "survey.csv")
    with pytest.raises(UserError, match="also uses"):
        modes("predict", fitted[0], "new.csv", "--out", "new.csv")


def test_a_model_is_the_same_after_saving_and_knows_what_its_accuracy_rests_on():
    found = studied(simulated(200), candidate="blend")
    survey, inputs = found.survey, inputs_of(found.survey.variables, found.survey.answers)
    save(found.model, Path("model"))
    loaded = predict_shares(load(Path("model")), survey.answers, None, [])
    assert loaded.probabilities[0] == pytest.approx(
        found.comparison.ensemble.probabilities(inputs, found.comparison.blend)
    )
    lost = accuracy_lost(
        found.comparison, found.model.weights, survey.variables, survey.answers, survey.chosen
    )
    assert (lost[:, 0] > 5).tolist() == [True, False, False, True]


def test_one_seed_gives_one_model():
    for name in ("first", "second"):
        save(studied(simulated(60), seed=7).model, Path(name))
    assert Path("first").read_bytes() == Path("second").read_bytes()


def test_households_that_repeat_a_random_choice_earn_no_accuracy():
    table = simulated(200).assign(mode=np.random.default_rng(0).choice(["bus", "car"], 200))
    found = studied(table[::2].loc[lambda rows: rows.index.repeat(3)])
    for held_out in found.comparison.held_out.values():
        assert (held_out.argmax(axis=1) == found.survey.chosen).mean() < 0.65


@pytest.mark.parametrize("options", [["--published"], ["--model", "trees"]])
def test_a_small_survey_with_a_mode_of_one_row_and_odd_names_is_fitted(options):
    table = simulated(40).replace({"mode": {"walk": "car, <b>own</b>", "car": "car, <b>own</b>"}})
    table.loc[0, "mode"] = "渡轮"
    table.to_csv("survey.csv", index=False)
    said = modes("fit", "survey.csv", "--target", "mode", "--out", "small.model", *options)
    assert "Mode 渡轮 has only 1 of the rows" in said
    assert "<b>own" not in Path("small.html").read_text()
    assert load(Path("small.model")).weights == {"trees" if "trees" in options else "ls-svm": 1}
    assert list(predict("small.model", NEW)[0]) == ["mode", "p_bus", "p_car_ <b>own</b>", "p_渡轮"]


def test_swissmetro_is_read_as_it_is(data):
    survey = read_survey(data / "modes" / "swissmetro.dat", Roles("CHOICE", unknown={"CHOICE": ["0"]}))
    assert (survey.modes, len(survey.chosen), survey.groups.max() + 1) == (["1", "2", "3"], 10_719, 1191)
