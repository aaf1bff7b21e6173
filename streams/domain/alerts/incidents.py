"""Which alerts have one cause."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from streams.domain.alerts.finding import NETWORK
from streams.domain.alerts.kinds import AlertKind
from streams.domain.outputs.records.alerts import Alert

# A station that sends less than this of a crowd is not its cause. The one that sends most needs only half of it.
MAIN_SHARE = 0.2
TOGETHER_S = 3 * 60  # stations that fall quiet this close together have lost the same line or uplink


def join_incident(new: Alert, open_alerts: Iterable[Alert], kinds: Mapping[str, AlertKind]) -> None:
    """Give `new` the incident of the first open alert with the same cause, or one of its own."""
    kind = kinds[new.kind]
    if old := next((one for one in open_alerts if _related(new, kind, one, kinds[one.kind])), None):
        new.incident, new.incident_station = old.incident, old.incident_station
    else:
        new.incident, new.incident_station = new.id, new.ends[0] if kind.is_crowd(new) else None


def _related(new: Alert, new_kind: AlertKind, old: Alert, old_kind: AlertKind) -> bool:
    if new.travel_date:
        return new.travel_date == old.travel_date and (
            new.subject == old.subject or new_kind.group == old_kind.group == "hot date"
        )
    if new_kind.group == old_kind.group == "absence":
        apart = datetime.fromisoformat(new.start) - datetime.fromisoformat(old.start)
        together = new.kind == old.kind and abs(apart.total_seconds()) <= TOGETHER_S
        return together or old.subject in (new.subject, NETWORK)
    if not (new_kind.is_crowd(new) and old_kind.is_crowd(old)):
        return False
    if NETWORK in (old.subject, new.subject):  # but a graver station must not hide in the network's incident
        return old.subject != NETWORK or new.level <= old.level
    return not _crowds(new, new_kind).isdisjoint(_crowds(old, old_kind))


def _crowds(alert: Alert, kind: AlertKind) -> set[tuple[str, str]]:
    """Whose people an alert is about: those from one station, or those bound for one."""
    origins = enumerate(alert.origins)
    crowds = {("from", one.station) for n, one in origins if one.share >= MAIN_SHARE / (1 if n else 2)}
    origin, destination = alert.ends[0], alert.ends[-1]
    if kind.about == "od":
        return {("from", origin), ("to", destination)}
    if len(alert.ends) == 2:  # a section: its crowd boarded at its start, or overloaded the one before
        return crowds | {("from", origin), ("on board", origin), ("on board", destination)}
    sides = {"entries": ["from"], "exits": ["to"], None: ["from", "to", "on board"]}[alert.measure]
    return crowds | {(side, alert.subject) for side in sides}
