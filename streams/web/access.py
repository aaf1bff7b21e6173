"""Who may look, and who may act."""

import hmac
import re
from typing import Annotated

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from msgspec import Meta

from streams.core.config.web import Role, Web, is_loopback
from streams.core.language import say

OPEN_PATHS = ("/healthz", "/readyz", "/sign-in", "/static/")
COOKIE = "railpulse_token"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Caller(msgspec.Struct):
    """Who is asking, by their token, and what they may do."""

    name: Annotated[str | None, Meta(description="The token's; null where there are no tokens.")]
    role: Role


CALLER = web.RequestKey("caller", Caller)


def holder_of(secret: str, settings: Web) -> Caller | None:
    offered = secret.encode(errors="replace")
    holders = [
        Caller(name, token.role)
        for name, token in settings.tokens.items()
        if hmac.compare_digest(offered, token.secret.get_secret_value().encode())
    ]
    return holders[0] if holders else None


def signed_in(request: web.Request, secret: str, onward: str) -> web.HTTPSeeOther:
    """`onward` must be one of our pages: a path that starts with two slashes would name another host."""
    response = web.HTTPSeeOther(onward if re.match(r"/[a-z?]", onward) else "/")
    response.set_cookie(
        COOKIE,
        secret.encode().hex(),
        httponly=True,
        samesite="Lax",
        secure=request.secure or request.headers.get("X-Forwarded-Proto") == "https",
        max_age=400 * 86400,
    )
    return response


def guard(settings: Web) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # A browser sends our cookie, and reaches our loopback, on behalf of any page that it has open.
        if request.method == "POST" and _is_from_another_site(request):
            raise web.HTTPForbidden(text=say("Another site cannot act here.") + "\n")
        if not request.path.startswith(OPEN_PATHS):
            request[CALLER] = _caller(request, settings)
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-cache")


def _is_from_another_site(request: web.Request) -> bool:
    """Browsers say so outright, except over plain HTTP to another machine."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.headers.get("Origin", f"//{request.host}").partition("//")[2] != request.host


def _caller(request: web.Request, settings: Web) -> Caller:
    if not settings.tokens:
        # A web page elsewhere could otherwise reach us by pointing its own name at 127.0.0.1.
        if not is_loopback(request.url.host or ""):
            raise web.HTTPForbidden(
                text=say("Use localhost, or add web.tokens to serve under another name.") + "\n"
            )
        return Caller(None, "operate")
    is_a_page = not request.path.startswith(("/api/", "/metrics"))
    if is_a_page and holder_of(request.query.get("token", ""), settings):
        raise signed_in(request, request.query["token"], str(request.rel_url.without_query_params("token")))
    if caller := holder_of(
        request.headers.get("Authorization", "").removeprefix("Bearer ") or _cookie(request), settings
    ):
        return caller
    if is_a_page:
        raise web.HTTPSeeOther(
            request.rel_url.with_path("/sign-in").with_query(
                next=str(request.rel_url.without_query_params("token"))
            )
        )
    raise web.HTTPUnauthorized(
        text=say("Send 'Authorization: Bearer TOKEN'.") + "\n", headers={"WWW-Authenticate": "Bearer"}
    )


def _cookie(request: web.Request) -> str:
    try:
        return bytes.fromhex(request.cookies.get(COOKIE, "")).decode()
    except ValueError:
        return ""
