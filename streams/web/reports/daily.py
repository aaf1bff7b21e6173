"""The daily report: a `DayReview` laid out for a manager. It works out no figure of its own."""

from collections.abc import Sequence
from datetime import date

from models.network.network import UNNAMED_LINE
from streams.core.language import listed, say, sentences, term
from streams.domain.alerts.wording import place_name
from streams.domain.outputs.report import Change, Report, shown
from streams.metro.views.day_totals import Total
from streams.web.reports.shift import add_incidents, with_notice
from streams.web.views.review import DayReview

SHOWN_ROWS = 15


def daily_report(review: DayReview, notice: str = "") -> Report:
    report = Report(
        say("Daily report"), with_notice(f"{_day(review.date)} · {term(review.day_type)}", notice)
    )
    if review.network.entries is None:
        report.note(say("No taps were counted on this day."))
    else:
        _add_totals(report, review)
        _add_hours(report, review)
        _add_places(report, review)
    add_incidents(report, review.incidents, review.acts)
    if review.network.entries is not None:
        _add_gaps(report, review)
        _add_outlook(report, review)
    if review.reads_queries:
        report.heading(say("Hot dates"))
        report.table(
            [say("Travel date"), say("OD"), say("Projected"), say("Usual"), say("Seen")],
            [
                [
                    str(one.travel_date),
                    " → ".join(one.ends),
                    round(one.observed),
                    round(one.expected),
                    one.seen and round(one.seen),
                ]
                for one in review.hot_dates
            ],
        )
    return report


def summary(review: DayReview) -> list[str]:
    """The report in a few lines, for a chat group."""
    lines = [f"{say('Daily report')} {_day(review.date)}"]
    if review.network.entries is None:
        lines.append(say("No taps were counted on this day."))
    else:
        figures = [f"{name} {shown(value)}" for name, value in _headline(review).items() if value is not None]
        busiest = listed(f"{one.name} {shown(one.entries)}" for one in review.stations[:3])
        lines += [" · ".join(figures), f"{say('Busiest stations')}: {busiest}", _qualified(review)]
    lines.append(f"{say('Incidents')}: {len(review.incidents)}")
    lines += [f"{say('Outlook')} {_day(one.date)}: ≈{one.p50:,}" for one in review.outlook[:1]]
    if review.reads_queries:
        lines.append(f"{say('Hot dates')}: {len(review.hot_dates)}")
    return list(filter(None, lines))


def _day(day: date) -> str:
    return f"{day} {say(f'{day:%A}')}"


def _headline(review: DayReview) -> dict[str, object]:
    return {
        say("Entries"): review.network.entries,
        say("Against like days"): Change.of(review.network.against_like_days),
        say("Against a year before"): Change.of(review.against_year_before),
        say("Against the forecast"): Change.of(review.against_forecast),
    }


def _qualified(review: DayReview) -> str:
    if review.running_until:
        return say("The day has not ended: these counts are up to {time}.", time=review.running_until[11:16])
    return (
        say("Some counts are missing, so the totals are too low. See the report's gaps.")
        if review.gaps
        else ""
    )


def _add_totals(report: Report, review: DayReview) -> None:
    report.figures(_headline(review))
    if qualified := _qualified(review):
        report.note(qualified)
    if review.new_stations:
        new = {"n": review.new_stations, "entries": review.new_stations_entries}
        report.note(say("Stations not in use on like days: {n}, with {entries:,} of the entries.", **new))
    forecast = review.forecast
    how = like_days = say("There are too few days before it. Import history.")
    if forecast:
        made = (
            say("Published the day before.")
            if forecast.was_published
            else say("None was published, so this is the level of the weeks before.")
        )
        how = sentences(made, say("80% band: {low:,} to {high:,}.", low=forecast.p10, high=forecast.p90))
    year_before = _day(review.year_before)
    if review.entries_year_before is None:
        year_before = say(
            "{day} is not known. Import a daily table with a series called `network`.", day=review.year_before
        )
    if review.like_days:
        like_days = sentences(
            say("Days averaged: {days}.", days=listed(map(str, review.like_days))),
            say("They or this day lack too many counts to compare.")
            if review.network.like_entries is None
            else None,
        )
    report.table(
        [say("Compared with"), say("Entries"), say("Detail")],
        [
            [say("Like days"), review.network.like_entries, like_days],
            [say("A year before"), review.entries_year_before, year_before],
            [say("Forecast"), forecast.p50 if forecast else None, how],
        ],
    )


def _add_hours(report: Report, review: DayReview) -> None:
    report.heading(say("Peak hours"))
    header = [say("Hour from"), say("Entries"), say("Exits"), say("Entries on like days")]

    def rows(hours: Sequence) -> list[list[object]]:
        return [[one.time[11:16], one.entries, one.exits, one.like_entries] for one in hours]

    report.table(header, rows(review.peak_hours))
    busy = [n for n, one in enumerate(review.hours) if one.entries or one.like_entries] or [0]
    hours = review.hours[busy[0] : busy[-1] + 1]
    bars = {"type": "bar", "name": say("Entries"), "y": [one.entries for one in hours]}
    line = {"mode": "lines+markers", "name": say("Like days"), "y": [one.like_entries for one in hours]}
    axis = {"tickvals": list(range(len(hours))), "ticktext": [one.time[11:13] for one in hours]}
    report.plot(
        [bars, line] if review.like_days else [bars],
        say("Hour from"),
        xaxis=axis,
        yaxis={"tickformat": ",d"},
        height=280,
    )
    report.table(header, rows(review.hours), on_page=0)


def _add_places(report: Report, review: DayReview) -> None:
    def totals(what: str, rows: list[Total], on_page: int | None) -> None:
        header = [
            what,
            say("Entries"),
            say("Exits"),
            say("Entries on like days"),
            say("Against like days"),
            say("Some taps missing"),
        ]
        cells = [
            [
                one.name,
                one.entries,
                one.exits,
                one.like_entries,
                Change.of(one.against_like_days),
                one.incomplete,
            ]
            for one in rows
        ]
        # Every total of a day that has not ended is incomplete, which says nothing of its taps.
        columns = len(header) - bool(review.running_until or not any(one.incomplete for one in rows))
        report.table(header[:columns], [row[:columns] for row in cells], on_page)

    report.heading(say("Lines"))
    if review.lines:
        totals(say("Line"), review.lines, None)
    else:
        report.note(say("No lines are known. Add a `line` to the taps, or a network."))
    report.heading(say("Busiest stations"))
    totals(say("Station"), review.stations, SHOWN_ROWS)

    no_trips = say("No trips are kept for this day. They come from taps that pair, or from an od table.")
    report.heading(say("Busiest ODs"))
    if review.ods:
        report.table(
            [say("Origin"), say("Destination"), say("Trips")],
            [[one.origin, one.destination, one.trips] for one in review.ods],
        )
    else:
        report.note(no_trips)
    report.heading(say("Busiest sections"))
    if not review.sections:
        report.note(
            say("Sections need a network. Name its tables in network.files.") if review.ods else no_trips
        )
        return
    report.note(say("Estimates, from the day's trips on their usual paths. Hours are by the time of entry."))
    report.table(
        [say("Section"), say("Line"), say("Riders"), say("Busiest hour from"), say("Riders in that hour")],
        [
            [
                f"{one.origin} → {one.destination}",
                None if one.line == UNNAMED_LINE else one.line,
                one.people,
                one.busiest_hour[11:16],
                one.people_in_that_hour,
            ]
            for one in review.sections
        ],
        SHOWN_ROWS,
    )


def _add_gaps(report: Report, review: DayReview) -> None:
    report.heading(say("Gaps"))
    if review.gaps:
        report.note(
            say(
                "Times when no taps came although people were due: {n:,}. Those people are not in the counts.",
                n=len(review.gaps),
            )
        )
    report.table(
        [say("Station"), say("From"), say("Until"), say("Minutes")],
        [[place_name(one.station), one.since[11:16], one.until[11:16], one.minutes] for one in review.gaps],
        SHOWN_ROWS,
    )
    report.heading(say("Late uploads"))
    if review.late_uploads:
        report.note(
            say("These taps are in the counts, but the board and the alerts lacked them at the time.")
        )
    report.table(
        [say("Station"), say("Taps"), say("Most minutes late")],
        [[one.station, one.taps, one.most_minutes_late] for one in review.late_uploads],
        SHOWN_ROWS,
    )


def _add_outlook(report: Report, review: DayReview) -> None:
    report.heading(say("Outlook"))
    if not review.outlook:
        report.note(say("There are too few days before it. Import history."))
        return
    if not review.outlook[0].was_published:
        report.note(say("None was published, so this is the level of the weeks before."))
    report.table(
        [say("Date"), say("Forecast entries"), say("Band's low end"), say("Band's high end")],
        [[_day(one.date), one.p50, one.p10, one.p90] for one in review.outlook],
    )
