"""An alert in words, for the board, reports and chat groups. The result is plain text, never markup."""

from itertools import groupby

from streams.core.language import Language, language_in_use, listed, retold, say, sentences, speaking, term
from streams.domain.alerts.finding import MAIN_STATIONS, NETWORK
from streams.domain.alerts.kinds import AlertKind, Wording
from streams.domain.outputs.records.alerts import Advice, AdvisedLimit, Alert, Bridging, Share


def place_name(name: str) -> str:
    """A station's name stays as it is."""
    return say("Whole network") if name == NETWORK else name


def part_name(name: str) -> str:
    """Of an input, a model or another part of the service."""
    return {"taps": say("Tap input"), "queries": say("Query input")}.get(name) or retold(name)


def wording_of(kind: AlertKind, language: Language) -> Wording:
    return kind.zh if language == "zh" else kind.en


def subject_name(alert: Alert, kind: AlertKind, language: Language) -> str:
    with speaking(language):
        if kind.group == "service":
            return part_name(alert.subject)
        if kind.about == "line":
            return place_name(alert.subject).removeprefix("line:")
        return " → ".join(map(place_name, alert.ends))


def alert_name(alert: Alert, kind: AlertKind) -> str:
    """Such as `Surge: Stadium`, in the language in use."""
    return f"{wording_of(kind, language_in_use()).title}: {subject_name(alert, kind, language_in_use())}"


def headline(alert: Alert, kind: AlertKind, language: Language) -> str:
    """Such as `[Major] Surge: Stadium`."""
    with speaking(language):
        state = say("Resolved") if alert.status == "resolved" else term(alert.severity)
        return f"[{state}] {alert_name(alert, kind)}"


def explanation(alert: Alert, kind: AlertKind, language: Language) -> str:
    """What was observed and expected, since when, and who the people are."""
    _, sentence, for_queries = wording_of(kind, language)
    with speaking(language):
        figures = (for_queries if alert.travel_date and for_queries else sentence).format(
            observed=f"{alert.observed:,.0f}",
            expected=f"{alert.expected:,.0f}",
            minutes=alert.window_minutes,
            measure=term(alert.measure).lower() if alert.measure else say("people"),
            start=alert.start[11:16],
            window_start=(alert.window_start or alert.start)[11:16],
            subject=alert.subject,
            travel_date=alert.travel_date,
        )
        origins, destinations = _shares(alert.origins), _shares(alert.destinations)
        return sentences(
            figures,
            origins and say("Main origins: {stations}.", stations=origins),
            destinations and say("Main destinations: {stations}.", stations=destinations),
            _bridging(alert.bridging) if alert.bridging else None,
            _detail(alert.detail, kind) if alert.detail else None,
            say("Closed for lack of data; it was not seen to end.") if alert.unconfirmed else None,
        )


def _detail(detail: str, kind: AlertKind) -> str:
    """A fault's cause, or the line of an overloaded section."""
    return retold(detail) if kind.group == "service" else say("Line: {name}.", name=detail)


def advice_lines(alert: Alert, language: Language) -> list[str]:
    """What the advice would do, and then a line for each station and group of trains. Empty with none."""
    if not (advice := alert.advice):
        return []
    with speaking(language):
        trains = [
            say(
                "Extra trains on {line}, {first} → {last}: {n}, leaving {start}–{end}.",
                line=one.line,
                first=one.first,
                last=one.last,
                n=one.trains,
                start=one.start[11:16],
                end=one.end[11:16],
            )
            for one in advice.extra_trains
        ]
        limits = [
            say(
                "Limit entries at {station}, in people per 5 minutes: {limits}.",
                station=station,
                limits=listed(map(_limit, own)),
            )
            for station, own in groupby(advice.entry_limits, lambda one: one.station)
        ]
        return [_effect(advice, alert.ends[0]), *limits, *trains]


def _effect(advice: Advice, station: str) -> str:
    without = _queue(advice.queue_without, advice.overfull_minutes_without)
    with_it = _queue(advice.queue_with, advice.overfull_minutes_with)
    return sentences(
        say(
            "Advice, from estimates, for a platform at {station} that holds {n:,}.",
            station=station,
            n=advice.platform_capacity,
        ),
        say("Without it: {without}. With it: {with_it}.", without=without, with_it=with_it),
        say("Up to about {n:,} would wait outside.", n=advice.held_outside) if advice.held_outside else None,
    )


def _queue(people: int, overfull_minutes: int) -> str:
    return say("a queue of about {n:,}, over-full for {minutes} min", n=people, minutes=overfull_minutes)


def _limit(limit: AdvisedLimit) -> str:
    return say(
        "{n:,} for {start}–{end}",
        n=limit.people_per_5_minutes,
        start=limit.start[11:16],
        end=limit.end[11:16],
    )


def _bridging(bridging: Bridging) -> str:
    stations = listed(f"{name} {people:,}" for name, people in list(bridging.put_off.items())[:MAIN_STATIONS])
    return sentences(
        stations and say("They get no further than {stations}.", stations=stations),
        say("Buses an hour each way to bridge the gap: {n}.", n=bridging.buses_per_hour),
    )


def _shares(shares: list[Share]) -> str:
    return listed(f"{one.station} {one.share:.0%}" for one in shares)
