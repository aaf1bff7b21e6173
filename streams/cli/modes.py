"""Commands that fit and use a mode choice model."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Lang, Out, ReportPath, progress
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.offline.modes.shares import Rows

app = typer.Typer(help="Who takes which mode of transport, from a travel survey.", no_args_is_help=True)


class ModelName(StrEnum):
    """The mode choice models that `modes fit` can save."""

    LS_SVM = "ls-svm"
    LOGIT = "logit"
    TREES = "trees"
    BLEND = "blend"


def _columns(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=f"{meaning} May be repeated.")


Table = Annotated[Path, typer.Argument(help="A row for each trip or traveller.")]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="Expansion factors, for the shares.")]
WhatIf = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CHANGES",
        help='A scenario, such as "TimePT -20%" or "fare = 0, parking +2". May be repeated.',
    ),
]


@app.command()
@file_options.takes(*file_options.TEXT)
def fit(
    table: Table,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The mode that was chosen.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="The person or household.")] = None,
    what_if: WhatIf = None,
    unknown: Annotated[
        list[str] | None,
        typer.Option(metavar="[COLUMN=]VALUE", help='An answer that means "not known". May be repeated.'),
    ] = None,
    category: Annotated[list[str] | None, _columns("Its numbers are codes, not amounts.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave it out.")] = None,
    keep: Annotated[list[str] | None, _columns("Use it as it is, whatever it looks like.")] = None,
    weight: Weight = None,
    model: Annotated[ModelName | None, typer.Option(help="What to save; the best by default.")] = None,
    published: Annotated[bool, typer.Option("--published", help="The LS-SVM as its paper has it.")] = False,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="For the folds and the search.")
    ] = 0,
    report: ReportPath = None,
    lang: Lang = "en",
) -> None:
    """Learn from a survey, compare the models, and save the best.

    Numbers may be written like `1,250.5`, `1.250,5`, `€3.50`, `TRUE` or `08:30`, which is taken in hours. Blanks,
    `NA`, `-`, `?` and `#N/A` are unknown. So are -1, -7, -8, -9, -77, -88, -97 to -99, -999 and -9999, in a column
    with no other negatives. An unknown number takes the median, and a flag.

    Text is read as categories. Those with under 5 rows, or beyond the commonest 40, share one input. A word among
    more than 12 different numbers is refused. A survey may have 400 inputs, counting each category, and a group may
    have 500 rows. Two modes must each be chosen by five groups or more. Without `--group`, the coarsest identifier
    that repeats is used.

    In a scenario, an amount that is never negative stops at 0. An unknown one stays unknown, unless it is set with
    `=`.
    """
    from streams.offline.modes.model import save
    from streams.offline.modes.report import write_report
    from streams.offline.modes.roles import Roles, unknown_answers
    from streams.offline.modes.scenarios import read_scenario
    from streams.offline.modes.study import study
    from streams.offline.modes.survey import read_survey

    report = report or out.parent / f"{out.stem}.html"
    _check_outputs([out, report], table)
    roles = Roles(
        target, group, weight, ignore or [], keep or [], category or [], unknown_answers(unknown or [])
    )
    survey = read_survey(table, roles, file_options.given_encoding())
    scenarios = [read_scenario(text, survey.variables) for text in what_if or []]
    notes = [*survey.notes, *(line for scenario in scenarios for line in scenario.warnings(survey.answers))]
    _print_lines(notes)  # before the wait, so that a wrong guess can be put right at once
    with progress("Fitting", None) as advance:
        found = study(survey, model or (ModelName.LS_SVM if published else None), published, seed, advance)
        save(found.model, out)
        shares = found.shares(scenarios)
        write_report(report, found, shares, [*notes, *shares.doubts()])
    _print_table(found.scores())
    _print_table(shares.rows())
    _print_lines([shares.about_intervals(), *shares.doubts(), found.verdict, f"Wrote {out}", f"See {report}"])


@app.command()
@file_options.takes(*file_options.TEXT)
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `modes fit`.")],
    table: Table,
    out: Out,
    what_if: WhatIf = None,
    weight: Weight = None,
    lang: Lang = "en",
) -> None:
    """Give each row's likeliest mode, and the probability of each.

    Writes `mode` and `p_<mode>` for each row, in order, for up to a million rows. Each `--what-if` adds `if1_mode`,
    `if1_p_<mode>` and so on. If the table has the target column, the accuracy is printed.

    A missing column is refused. A category that the survey never had is taken as the survey's commonest answer, with
    a note. A number far outside the survey's range is named, since its unit may be another.
    """
    from models.modes.scores import accuracies, log_loss
    from streams.domain.outputs.tables import check_writable, write_table
    from streams.offline.modes.model import load
    from streams.offline.modes.scenarios import read_scenario
    from streams.offline.modes.shares import shares_with_intervals
    from streams.offline.modes.sheet import rows_of
    from streams.offline.modes.travellers import read_travellers

    check_writable(out)
    _check_outputs([out], model, table)
    saved = load(model)
    scenarios = [read_scenario(text, saved.variables) for text in what_if or []]
    with progress("Predicting", None):
        travellers = read_travellers(table, saved, weight, file_options.given_encoding())
        shares = shares_with_intervals(saved, travellers.answers, travellers.weights, scenarios)
    notes = [*travellers.notes, *(line for one in scenarios for line in one.warnings(travellers.answers))]
    notes += shares.doubts()
    write_table(out, shares.table(), notes)
    _print_lines(notes)
    _print_table(shares.rows())
    typer.echo(shares.about_intervals())
    if (known := travellers.chosen >= 0).any():
        scored = shares.probabilities[0, known], travellers.chosen[known]
        typer.echo(
            f"Against {saved.target} in {rows_of(known)}: "
            f"accuracy {accuracies(*scored)[0]:.1f} %, log loss {log_loss(*scored):.3f}."
        )
    typer.echo(f"Wrote {out}")


def _check_outputs(outputs: list[Path], *inputs: Path) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir() or path.resolve() in taken:
            raise UserError(f"{path} is a folder, or a file that this command also uses. Give another name.")
        taken.add(path.resolve())
        path.parent.mkdir(parents=True, exist_ok=True)


def _print_lines(lines: list[str]) -> None:
    for line in lines:
        typer.echo(line)


def _print_table(rows: "Rows") -> None:
    from rich.cells import cell_len  # a Chinese character is two columns wide

    texts = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        typer.echo("   ".join(padded).rstrip())
    typer.echo()
