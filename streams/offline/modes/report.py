"""The report of `modes fit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.modes.logit import coefficients
from models.modes.ratios import is_amount
from models.modes.scores import FOLDS, accuracies, confusion, shares
from models.modes.sensitivity import accuracy_lost
from models.modes.variables import Number, inputs_of
from streams.core.language import say, sentences
from streams.domain.outputs.report import Report, plot_text
from streams.offline.modes.scenarios import Change, Scenario
from streams.offline.modes.shares import ModeShares, Rows, mode_labels, predict_shares
from streams.offline.modes.study import Study

CURVES = 4
CURVE_PERCENTS = [-50, -30, -20, -10, 0, 10, 20, 30, 50]
CURVE_ROWS = 3000
PLOTTED_VARIABLES = 15


def write_report(path: Path, study: Study, mode_shares: ModeShares, notes: Sequence[str]) -> None:
    survey = study.survey
    held_out = study.comparison.held_out[study.saved]
    commonest = np.bincount(survey.chosen).max() / len(survey.chosen)
    report = Report(
        say("Mode choice"),
        sentences(
            say("{target} in {file}.", target=survey.roles.target, file=survey.path.name), study.verdict
        ),
    )
    report.figures(
        {
            say("Rows"): len(survey.chosen),
            say("Groups"): int(survey.groups.max()) + 1,
            say("Variables"): len(survey.variables),
            say("Accuracy, %"): float(accuracies(held_out, survey.chosen)[0]),
            say("Always the commonest mode, %"): float(100 * commonest),
        }
    )
    for note in notes:
        report.note(note)
    _what_if(report, study, mode_shares)
    _scores(report, study)
    lost = accuracy_lost(
        study.comparison, study.model.weights, survey.variables, survey.answers, survey.chosen
    )
    ranking = np.argsort(-lost[:, 0], kind="stable").tolist()
    _effects(report, study, lost, ranking)
    _curves(report, study, ranking)
    _search(report, study)
    report.write(path)


def _table(report: Report, rows: Rows) -> None:
    report.table([str(name) for name in rows[0]], rows[1:])


def _bars(
    report: Report,
    names: Sequence[str],
    series: dict[str, np.ndarray],
    unit: str,
    bounds: np.ndarray | None = None,
) -> None:
    """`bounds` are the first series' lows and highs."""
    labels = [plot_text(name) for name in names]
    traces: list[dict[str, Any]] = [
        {"type": "bar", "name": plot_text(name), "x": labels, "y": values.round(2).tolist()}
        for name, values in series.items()
    ]
    if bounds is not None:
        below, above = np.abs(bounds - traces[0]["y"]).round(2).tolist()
        traces[0]["error_y"] = {"arrayminus": below, "array": above}
    report.plot(traces, y_title=unit, xaxis={"type": "category"})


def _what_if(report: Report, study: Study, mode_shares: ModeShares) -> None:
    survey, moves = study.survey, {study.saved: mode_shares.moves} | mode_shares.moves_by_member
    report.heading(say("What if") if mode_shares.scenarios else say("Predicted shares"))
    _table(report, mode_shares.rows())
    report.note(mode_shares.about_intervals())
    for at, scenario in enumerate(mode_shares.scenarios):
        report.heading(say("If {scenario}", scenario=scenario.text))
        bounds = mode_shares.intervals.moves[:, at] if mode_shares.intervals else None
        by_model = {say(name): move[at] for name, move in moves.items()}
        _bars(report, mode_labels(survey.modes), by_model, say("Change of share, points"), bounds)


def _scores(report: Report, study: Study) -> None:
    survey, modes, held_out = study.survey, study.model.modes, study.comparison.held_out
    report.heading(say("Scores"))
    report.note(
        sentences(
            say("On rows that a model had not seen, in {n} folds.", n=FOLDS),
            say("Accuracy is in per cent, overall and among those who chose each mode."),
            say("± is its standard deviation among the folds. A lower log loss is better."),
        )
    )
    _table(report, study.scores())

    report.heading(say("Mode shares"))
    found = {"surveyed": np.eye(len(modes))[survey.chosen]} | held_out
    by_model = {name: shares(one, survey.weights) for name, one in found.items()}
    report.table(
        [say("Per cent"), *mode_labels(modes)],
        [[say(name), *values.tolist()] for name, values in by_model.items()],
    )

    report.heading(say("Confusion matrix of {model}", model=say(study.saved)))
    counts = confusion(held_out[study.saved], survey.chosen).tolist()
    report.table(
        [say("Rows"), *(say("Predicted {mode}", mode=mode) for mode in modes)],
        [[say("Chose {mode}", mode=mode), *row] for mode, row in zip(modes, counts, strict=True)],
    )


def _logit_rows(study: Study) -> tuple[Rows, str, list[bool]]:
    """The coefficients' table, its reference mode, and whether each variable has a significant one."""
    survey = study.survey
    fitted = coefficients(inputs_of(survey.variables, survey.answers), survey.chosen, survey.groups)
    others = [at for at in range(len(survey.modes)) if at != fitted.reference]
    values, errors, p_values = (one[:, others] for one in (fitted.values, fitted.errors, fitted.p_values))
    rows: Rows = [[say("Input"), *(name for at in others for name in (mode_labels(survey.modes)[at], "p"))]]
    words = say("not known"), say("any other")
    labels = [
        (at, label) for at, variable in enumerate(survey.variables) for label in variable.labels(*words)
    ]
    significant = [False] * len(survey.variables)
    for (variable, label), *own in zip(labels, values, errors, p_values, strict=True):
        rows.append([label, *(cell for one in zip(*own, strict=True) for cell in _coefficient(*one))])
        significant[variable] |= bool((own[2] < 0.05).any())
    return rows, survey.modes[fitted.reference], significant


def _coefficient(value: float, error: float, p_value: float) -> tuple[str, str]:
    if np.isnan(value):
        return say("base"), ""
    stars = "*" * sum(p_value < level for level in (0.05, 0.01, 0.001))
    return f"{value:+.3g} ± {error:.2g}", f"{p_value:.3f} {stars}".replace("0.000", "< 0.001")


def _effects(report: Report, study: Study, lost: np.ndarray, ranking: list[int]) -> None:
    rows, reference, significant = _logit_rows(study)
    names = [variable.name for variable in study.survey.variables]
    kinds = [say("Overall"), *mode_labels(study.model.modes)]
    report.heading(say("What the accuracy rests on"))
    report.note(
        sentences(
            say(
                "Points of accuracy that {model} loses when a variable is shuffled among the rows.",
                model=say(study.saved),
            ),
            say("Variables that stand in for each other, such as distance and time, share the credit."),
        )
    )
    top = ranking[:PLOTTED_VARIABLES]
    plotted = dict(zip(kinds, np.nan_to_num(lost[top].T), strict=True))
    _bars(report, [names[at] for at in top], plotted, say("Points lost"))
    report.table(
        [say("Variable"), *kinds, say("Significant in logit")],
        [[names[at], *lost[at].tolist(), significant[at]] for at in ranking],
    )
    report.heading(say("Logit coefficients"))
    report.note(
        sentences(
            say(
                "What one more unit adds to the log-odds of a mode against mode {mode}, ± its standard error.",
                mode=reference,
            ),
            say("Stars mark p under 0.05, 0.01 and 0.001."),
            say('"base" follows from the rows above, which compare with it.'),
        )
    )
    _table(report, rows)


def _curves(report: Report, study: Study, ranking: list[int]) -> None:
    survey = study.survey
    counted = np.arange(len(survey.chosen)) if survey.weights is None else np.flatnonzero(survey.weights)
    rows = np.random.default_rng(0).permutation(counted)[:CURVE_ROWS]
    answers, weights = survey.answers[rows], None if survey.weights is None else survey.weights[rows]
    amounts = [at for at in ranking if isinstance(survey.variables[at], Number) and is_amount(answers[:, at])]
    for at in amounts[:CURVES]:
        scenarios = [Scenario("", survey.variables, [Change(at, 1 + by / 100, 0)]) for by in CURVE_PERCENTS]
        moves = predict_shares(study.model, answers, weights, scenarios).moves.round(2)
        report.heading(say("If everyone's {name} changed, and nothing else", name=survey.variables[at].name))
        traces = [
            {"name": plot_text(mode), "x": CURVE_PERCENTS, "y": move.tolist()}
            for mode, move in zip(mode_labels(survey.modes), moves.T, strict=True)
        ]
        report.plot(traces, say("Change, %"), say("Change of share, points"), height=280)


def _search(report: Report, study: Study) -> None:
    recipe, evolution = study.comparison.tuning.recipe, study.comparison.tuning.evolution
    gamma, sigma2 = evolution.best
    report.heading(say("The genetic search"))
    report.note(
        sentences(
            say(
                "The LS-SVM has γ = {gamma:.3g} and σ² = {sigma2:.3g}, on {shape} inputs.",
                gamma=gamma,
                sigma2=sigma2,
                shape=say(recipe.shape),
            ),
            say("The trees grew for {n} rounds.", n=study.comparison.rounds),
        )
    )
    series = {say("Best"): evolution.fitness.max(axis=1), say("Median"): np.median(evolution.fitness, axis=1)}
    traces = [
        {"name": name, "x0": 1, "y": np.abs(values).round(5).tolist()} for name, values in series.items()
    ]
    report.plot(
        traces, say("Generation"), say("Accuracy, %") if recipe.published else say("Log loss"), height=280
    )
