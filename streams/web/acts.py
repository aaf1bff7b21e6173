"""Check what an operator asks for, and record it."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta

from streams.adapters.redis.store import Fenced
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import say
from streams.domain.alerts.acts import ACTS_KEY, COUNT_KEY, Act, ActKind, Acts, kept
from streams.domain.alerts.finding import NETWORK
from streams.domain.alerts.wording import place_name
from streams.engine import codec
from streams.ingest.known_stations import station_names
from streams.ingest.network.reading import load_network
from streams.ingest.stations import tidy
from streams.metro.loads.declarations import declaration_of
from streams.metro.loads.service import ServiceBuilder
from streams.metro.views.day import known_stations
from streams.metro.views.preview import Preview, preview
from streams.web.views.data import RedisViewData

# A forgotten silence would hide alerts, and a forgotten hold keep one open.
MAX_DAYS = {"silence": 7, "hold": 1, "event": 7, "closure": 366, "limit": 1, "trains": 1}
_MAX_DAYS_TEXT = ", ".join(f"`{kind}` {days}" for kind, days in MAX_DAYS.items())
ATTEMPTS = 20

Name = Annotated[str, Meta(max_length=200)]
People = Annotated[float, Meta(ge=0, le=1_000_000)]


class ActRequest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What an operator asks for."""

    kind: ActKind
    operator: Annotated[
        Name, Meta(description="Needed only where there are no tokens; else it is the token's.")
    ] = ""
    note: Annotated[str, Meta(max_length=1000)] = ""
    alerts: Annotated[list[str], Meta(max_length=1000, description="To `acknowledge`: their ids.")] = []
    station: Annotated[Name, Meta(description="A `silence` also takes `network`, or an alert's subject.")] = (
        ""
    )
    to: Annotated[
        Name, Meta(description="For the `closure` of track, or for extra `trains`: the other end.")
    ] = ""
    line: Annotated[Name, Meta(description="For those too, if several lines run between the ends.")] = ""
    only: Annotated[Name, Meta(description="For a `silence`: the one kind of alert that it covers.")] = ""
    start: Annotated[
        datetime | None, Meta(description="Now by default. Local time, unless it has an offset.")
    ] = None
    end: Annotated[
        datetime | None, Meta(description=f"The most days that each kind may last: {_MAX_DAYS_TEXT}.")
    ] = None
    minutes: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)] | None, Meta(description="In place of `end`.")
    ] = None
    entries: Annotated[People, Meta(description="For an `event`: people on top of the usual.")] = 0
    exits: People = 0
    people_per_5_minutes: Annotated[
        Annotated[int, Meta(ge=0, le=1_000_000)] | None, Meta(description="For an entry `limit`.")
    ] = None
    trains: Annotated[
        Annotated[int, Meta(ge=1, le=1000)] | None,
        Meta(description="How many extra `trains` leave `station`."),
    ] = None
    ends: Annotated[int | None, Meta(description="To `end` an act early: its id.")] = None
    request_id: Annotated[
        Name, Meta(description="Any unique text. A request that is sent again with it is recorded once.")
    ] = ""


def record(data: RedisViewData, act_request: ActRequest) -> Act:
    """Returns the act as recorded, now or by an earlier request with the same `request_id`."""
    if not (operator := act_request.operator.strip()):
        raise UserError(say("Give your name as `operator`: each act is recorded with one."))
    store, settings, now = data.store, data.settings, data.time.moment(data.now)
    keep_days = max(settings.retention.history_days, settings.alerts.keep_days)
    request_id = act_request.request_id or secrets.token_hex(8)  # the reply to our own commit can be lost too
    for _ in range(ATTEMPTS):
        count, acts = store.get(COUNT_KEY), Acts(store)
        if done := next(
            (one for one in acts.all if (one.request_id, one.operator) == (request_id, operator)), None
        ):
            return done
        act = Act(
            id=int(count or 0) + 1,
            kind=act_request.kind,
            operator=operator,
            at=datetime.now(data.time.zone).replace(microsecond=0),
            time=now,
            note=act_request.note.strip(),
            request_id=request_id,
        )
        _complete(act, act_request, data, acts)
        with suppress(Fenced):
            with store.commit({COUNT_KEY: count}) as transaction:
                transaction.set(store.key(ACTS_KEY), codec.encode(kept([*acts.all, act], keep_days)))
                transaction.set(store.key(COUNT_KEY), act.id)
            return act
    raise Fenced("other operators' acts kept coming first")


def preview_of(data: RedisViewData, act_request: ActRequest) -> Preview:
    """What the act would do. It is checked in the same way, and not recorded."""
    now = datetime.fromtimestamp(data.now * 60, data.time.zone)
    act = Act(id=0, kind=act_request.kind, operator="", at=now, time=now)
    _complete(act, act_request, data, data.acts)
    return preview(data, act)


def _complete(act: Act, act_request: ActRequest, data: RedisViewData, acts: Acts) -> None:
    if act.kind == "acknowledge":
        act.alerts = {one.id: one.severity for one in data.open_alerts if one.id in act_request.alerts}
        if not act.alerts:
            raise UserError(say("None of those alerts is open. Give the ids of open ones in `alerts`."))
    elif act.kind == "end":
        running = {span.act.id: span.act for span in acts.spans if span.end > data.time.minute_of(act.time)}
        if not (ended := running.get(act_request.ends or 0)):
            raise UserError(
                say(
                    "No act {id} is in force or still to come. Give the id of one in `ends`.",
                    id=act_request.ends,
                )
            )
        act.ends, act.station, act.to = ended.id, ended.station, ended.to
    else:
        act.start, act.end = _span(act_request, act.time)
        if act_request.to or act.kind in ("limit", "trains"):
            _change_service(act, act_request, data.settings)
        else:
            act.station = _station(act_request, data)
        if act.kind == "silence" and act_request.only:
            if act_request.only not in data.alert_kinds:
                raise UserError(
                    say(
                        "No kind of alert is called {name!r}. See docs/reference/alerts.md.",
                        name=act_request.only,
                    )
                )
            act.only = act_request.only
        if act.kind == "event":
            act.entries, act.exits = act_request.entries, act_request.exits


def _station(act_request: ActRequest, data: RedisViewData) -> str:
    name = act_request.station
    if act_request.kind == "silence":
        if name in (NETWORK, place_name(NETWORK)):
            return NETWORK
        if any(name in alert.places for alert in data.open_alerts):
            return name
    if not name or (station := station_names(data.settings).canonical(name)) not in known_stations(data):
        raise UserError(say("No station is called {name!r}. Spell it as the board does.", name=name))
    return station


def _change_service(act: Act, act_request: ActRequest, settings: Settings) -> None:
    """Closed track, an entry limit or extra trains. Each is checked as one in the settings is."""
    if act_request.to and act.kind not in ("closure", "trains"):
        raise UserError(say("Only a closure or extra trains can name a section. Leave `to` out."))
    if act.kind == "limit" and act_request.people_per_5_minutes is None:
        raise UserError(say("Give the limit as `people_per_5_minutes`."))
    if act.kind == "trains" and not (act_request.to and act_request.trains):
        raise UserError(say("Give the trains' last station as `to`, and their number as `trains`."))
    if not (network := load_network(settings)):
        raise UserError(say("This act needs a network. Set network.files."))
    canonical = station_names(settings).canonical
    act.station = canonical(act_request.station)
    if act.kind == "limit":
        act.people_per_5_minutes = act_request.people_per_5_minutes
    else:
        act.to, act.line = canonical(act_request.to), tidy(act_request.line) or None
        act.trains = act_request.trains if act.kind == "trains" else None
    ServiceBuilder(settings, network).resolved(declaration_of(act))


def _span(act_request: ActRequest, now: datetime) -> tuple[datetime, datetime]:
    def local(moment: datetime) -> datetime:
        if abs(moment.year - now.year) > 1:
            raise UserError(say("{day} is more than a year from now. Check the date.", day=moment.date()))
        moment = moment.astimezone(now.tzinfo) if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
        return moment.replace(second=0, microsecond=0)

    if (act_request.end is None) == (act_request.minutes is None):
        raise UserError(say("Say how long it lasts, with either `end` or `minutes`."))
    start = local(act_request.start or now)
    end = local(act_request.end or start.astimezone(UTC) + timedelta(minutes=act_request.minutes or 0))
    hours = MAX_DAYS[act_request.kind] * 24
    if not 0 < end.timestamp() - start.timestamp() <= hours * 3600:
        raise UserError(say("It must end after it starts, and last {hours} hours at most.", hours=hours))
    return start, end
