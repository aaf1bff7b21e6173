"""The API's description, made from the views' own types."""

from functools import cache
from typing import Any

import msgspec

from streams.core.language import LANGUAGES
from streams.domain.alerts.acts import Act
from streams.domain.views.view import View
from streams.metro.views.preview import Preview
from streams.web.access import Caller
from streams.web.acts import ActRequest
from streams.web.reports.files import MEDIA_TYPES
from streams.web.views.catalogue import all_views
from streams.web.views.status import RELEASE

REFERENCE = "#/components/schemas/{name}"
CONVENTIONS = """\
Everything on the board is here as JSON. Any worker answers for the whole service.
`/api/openapi.json` describes every field of every reply, in OpenAPI 3.1.

- If any token is set, send one as `Authorization: Bearer SECRET`.
- A time without an offset is local, and needs no seconds: `2027-01-31T08:30`.
- `lang=zh` gives errors and text in Chinese.
- A reply may be up to 4 seconds behind Redis.
- A mistake gets status 400 or 404, with `{"error": "…"}`. A parameter that a route does not know is a mistake.
  If Redis does not answer, the status is 503.
- CSV files are UTF-8 with a byte-order mark. Text that a spreadsheet would run as a formula gets an apostrophe.
- A slow client of `/api/events` skips versions. To see every change, read the topics.
- `/healthz` gives 200 while the worker is alive, and `/readyz` while it can count. Neither needs a token.
- `/metrics` gives the Prometheus metrics."""


class Problem(msgspec.Struct):
    """The body of every error reply."""

    error: str


@cache
def description() -> dict[str, Any]:
    replies = [view.reply for view in all_views().values()]
    schemas = msgspec.json.schema_components(
        [*replies, ActRequest, Act, Preview, Caller, Problem], ref_template=REFERENCE
    )[1]
    paths: dict[str, Any] = {}
    for view in all_views().values():
        paths[f"/api/{view.name}"] = _get(view.name, view.build.__doc__, _parameters(view), _json(view.reply))
        if view.tables.keys() - {view.name}:
            table = _parameter("table", {"enum": list(view.tables)}, required=True) | {"in": "path"}
            paths[f"/api/{view.name}/{{table}}.csv"] = _get(
                f"{view.name}_table",
                "One of that view's tables.",
                [table, *_parameters(view)],
                _text("text/csv"),
            )
    pushed = {name: view for name, view in all_views().items() if view.depends_on}
    shared = {one["name"]: one | {"required": False} for view in pushed.values() for one in _parameters(view)}
    views = _parameter("views", {"type": "array", "items": {"enum": list(pushed)}}) | {"explode": False}
    paths["/api/events"] = _get(
        "events",
        "Server-sent events: each of `views` under its name when it changes, and `status` and `worker` "
        "every 2 seconds. A view that cannot be built sends `problem`.",
        [views, *shared.values()],
        _text("text/event-stream"),
    )
    paths["/api/shift.html"] = _get(
        "shift_report",
        "A shift's alerts and acts, as a page.",
        _parameters(all_views()["shift"]),
        _text("text/html"),
    )
    for name in ("counts", "od"):
        about = f"The same as `/api/{name}`, as a table that `history import` reads."
        paths[f"/api/{name}.csv"] = _get(
            f"{name}_csv", about, _parameters(all_views()[name]), _text("text/csv")
        )
    for suffix, media_type in MEDIA_TYPES.items():
        parameters = _parameters(all_views()["report"])
        paths[f"/api/report.{suffix}"] = _get(
            f"report_{suffix}", "The daily report.", parameters, _text(media_type)
        )
    paths["/api/me"] = _get("me", "The caller's name and role.", [], _json(Caller))
    posts = {
        "acts": ("act", "Record an act, or end one.", "201", Act),
        "preview": ("preview", "What an act would do to the loads, without recording it.", "200", Preview),
    }
    for name, (operation, summary, status, reply) in posts.items():
        paths[f"/api/{name}"] = {
            "post": {
                "operationId": operation,
                "summary": f"{summary} Needs `operate`.",
                "parameters": [_language()],
                "requestBody": {"required": True, "content": _json(ActRequest)},
                "responses": _responses(status, _json(reply)),
            }
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "railpulse", "version": RELEASE, "description": CONVENTIONS},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _get(name: str, summary: str | None, parameters: list[dict], content: dict) -> dict:
    operation = {"operationId": name, "summary": summary, "parameters": parameters}
    return {"get": operation | {"responses": _responses("200", content)}}


def _responses(code: str, content: dict) -> dict:
    return {
        code: {"description": "Done.", "content": content},
        "401": {"description": "No token, or an unknown one."},
        "default": {"description": "What is wrong, and how to mend it.", "content": _json(Problem)},
    }


def _parameters(view: View) -> list[dict]:
    schema = msgspec.json.schema(view.query)["$defs"][view.query.__name__]
    own = [_parameter(name, one, name in schema["required"]) for name, one in schema["properties"].items()]
    return [*own, _language()]


def _language() -> dict:
    return _parameter(
        "lang", {"enum": list(LANGUAGES), "description": "Of errors, and of text in the reply."}
    )


def _parameter(name: str, schema: dict, required: bool = False) -> dict:
    return {"name": name, "in": "query", "required": required, "schema": schema}


def _json(kind: type) -> dict:
    return {"application/json": {"schema": {"$ref": REFERENCE.format(name=kind.__name__)}}}


def _text(media_type: str) -> dict:
    return {media_type: {"schema": {"type": "string"}}}
