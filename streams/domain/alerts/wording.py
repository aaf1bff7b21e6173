"""An alert in words, for the board, reports and chat groups. The result is plain text, never markup."""

from streams.core.language import Language, language_in_use, listed, retold, say, sentences, speaking, term
from streams.domain.alerts.finding import NETWORK
from streams.domain.alerts.kinds import AlertKind, Wording
from streams.domain.outputs.records.alerts import Alert, Share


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
            subject=alert.subject,
            travel_date=alert.travel_date,
        )
        origins, destinations = _shares(alert.origins), _shares(alert.destinations)
        return sentences(
            figures,
            origins and say("Main origins: {stations}.", stations=origins),
            destinations and say("Main destinations: {stations}.", stations=destinations),
            retold(alert.detail) if alert.detail and kind.group == "service" else alert.detail,
            say("Closed for lack of data; it was not seen to end.") if alert.unconfirmed else None,
        )


def _shares(shares: list[Share]) -> str:
    return listed(f"{one.station} {one.share:.0%}" for one in shares)
