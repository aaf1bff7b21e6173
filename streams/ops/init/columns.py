"""Which of a sample's columns is which of ours: by their headings and their contents."""

from streams.core.config.base import Mapping
from streams.core.errors import UserError
from streams.ingest.headers import matching_layout
from streams.ingest.layouts import Schema
from streams.ingest.tables.cells import Column, Table, named
from streams.ingest.tables.when import date_orders, times_among
from streams.ingest.times import TIME_COLUMNS
from streams.ingest.vocabulary import direction_of, named_like
from streams.metro.taps.decoder import TapDecoder
from streams.metro.taps.trip_rows import TRIPS
from streams.ops.init.questions import Answers, comma_list
from streams.railway.decoder import QueryDecoder

FORMS = {"taps": TapDecoder.schema, "trips": TRIPS, "queries": QueryDecoder.schema}
NO_CARD = "none"

Source = tuple[Column, ...]  # one column, or a date and a time of day; none for a card that the feed lacks


def mapping_of(table: Table, answers: Answers) -> tuple[Schema, Mapping]:
    """The form of the input, and its mapping but for the values."""
    names = [one.heading for one in table.columns]
    known = (
        matching_layout(names, TapDecoder.schema.layouts()[1:]) if answers.kind in (None, "taps") else None
    )
    form = known.form if known else _form(names, answers)
    fields = form.required + form.optional
    if unknown := answers.columns.keys() - fields:
        raise UserError(f"--column cannot set {min(unknown)}. Put one of {comma_list(fields)} before the =.")
    found = {ours: _given(table, theirs) for ours, theirs in answers.columns.items()}
    for ours, theirs in zip(fields, known.sources_of(*fields), strict=True) if known else ():
        column = table.called(theirs)
        if not theirs or (column and (ours not in TIME_COLUMNS or column.has_moments)):
            found.setdefault(ours, (column,) if column else ())
    # Times come last: a card number can pass for one.
    for ours in sorted(fields, key=lambda ours: ours.endswith("time")):
        free = [one for one in table.columns if (one,) not in found.values()]
        if ours not in found and len(candidates := _candidates(ours, free)) == 1:
            found[ours] = candidates[0]
    for ours in (one for one in form.required if one not in found):
        option = f"--column {ours}=NAME" + " (or DATE+TIME, for two)" * ours.endswith("time")
        choices = names + [NO_CARD] * (ours == "card")
        found[ours] = _given(
            table, answers.ask(f"Which column is the {ours.replace('_', ' ')}?", choices, option)
        )

    times = [found[ours] for ours in TIME_COLUMNS if ours in found]
    headings = {ours: tuple(one.heading for one in found[ours]) for ours in fields if ours in found}
    mapping: dict[str, object] = {
        "columns": {ours: theirs if theirs[1:] else "".join(theirs) for ours, theirs in headings.items()},
        "date_order": _date_order([source[0] for source in times], answers),
        "clock_digits": max((clock.clock_digits or 0 for _, *clocks in times for clock in clocks), default=0)
        or None,
    }
    if known and not answers.entries and not answers.exits and "direction" not in answers.columns:
        keep = {_given(table, name)[0].heading: values for name, values in known.mapping.keep.items()}
        mapping |= {"values": known.mapping.values, "keep": keep}
    return form, Mapping.model_validate(mapping)


def _form(names: list[str], answers: Answers) -> Schema:
    def has(*ours: str) -> bool:
        return all(one in answers.columns or named_like(one, names) for one in ours)

    if answers.kind:
        return FORMS[answers.kind]
    arrives = any("time" in name.lower() or "时" in name for name in named_like("exit_time", names))
    if "travel_date" in answers.columns or (has("travel_date", "origin") and not arrives):
        return FORMS["queries"]
    if has("entry_time", "exit_time") or answers.columns.keys() & TRIPS.required:
        return FORMS["trips"]
    if has("origin", "destination") and not has("direction"):
        return FORMS[answers.ask("What is one row of the sample?", list(FORMS), "--kind")]
    return FORMS["taps"]


def _given(table: Table, theirs: str) -> Source:
    return () if theirs == NO_CARD and not table.called(theirs) else tuple(table.all_called(theirs))


def _candidates(ours: str, free: list[Column]) -> list[Source]:
    if ours.endswith("time"):
        clocks = [one for one in free if one.has_clocks and not one.has_moments]
        return times_among(free, named(ours, clocks), ours) or times_among(
            free, [one for one in clocks if one.times_of_day and ours == "time"], ours
        )
    # "Smart card" is a medium, and no card.
    found = named(ours, [one for one in free if ours != "card" or not one.has_classes])
    if ours == "direction" and not found:
        found = [
            one for one in free if one.has_classes and {"in", "out"} <= set(map(direction_of, one.texts))
        ]
    return [(one,) for one in found]


def _date_order(dates: list[Column], answers: Answers) -> str | None:
    orders = date_orders(dates, certain=True)
    if answers.date_order or orders is None:
        return answers.date_order
    if len(orders) == 1:
        return orders.pop()
    return answers.ask(
        "Do dates like 01/02/2027 have the day or the month first?", ["dmy", "mdy"], "--date-order"
    )
