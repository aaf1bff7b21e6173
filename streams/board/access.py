"""Who may look."""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from streams.config.web import Web, is_loopback

OPEN_PATHS = {"/healthz", "/readyz"}
COOKIE = "railpulse_token"
POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


def guard(settings: Web) -> Middleware:
    def is_the_token(offered: str) -> bool:
        assert settings.token
        return hmac.compare_digest(
            offered.encode(errors="replace"), settings.token.get_secret_value().encode()
        )

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in OPEN_PATHS:
            pass
        elif settings.token is None:
            # A web page elsewhere could otherwise reach us by pointing its own name at 127.0.0.1.
            if not is_loopback(request.url.host or ""):
                raise web.HTTPForbidden(text="Use localhost, or set web.token to serve under another name.\n")
        elif is_the_token(request.query.get("token", "")):
            onward = web.HTTPSeeOther("/")  # which takes the token out of the address bar
            onward.set_cookie(
                COOKIE, request.query["token"], httponly=True, samesite="Lax", max_age=365 * 86400
            )
            raise onward
        elif not is_the_token(
            request.headers.get("Authorization", "").removeprefix("Bearer ")
            or request.cookies.get(COOKIE, "")
        ):
            raise web.HTTPUnauthorized(text="Open /?token=TOKEN, or send 'Authorization: Bearer TOKEN'.\n")
        response = await handler(request)
        response.headers.update({"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})
        return response

    return check
