"""One HTTP request. Failures are told in our own words: a library's or a server's may quote a secret."""

import asyncio
import os
import time
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from ssl import SSLContext
from typing import NamedTuple

import aiohttp
from yarl import URL

from streams.adapters.tls import client_context
from streams.core.config.delivery import Target
from streams.core.errors import UserError

MAX_REPLY_BYTES = 64 << 10
MAX_RETRY_AFTER_S = 600


class Undelivered(Exception):
    """`wait_s` is the pause that the target has asked for."""

    def __init__(self, why: str, wait_s: float = 0) -> None:
        super().__init__(why)
        self.wait_s = wait_s


class ContentRefused(Undelivered):
    """The target may well accept other messages."""


@dataclass(frozen=True, repr=False)
class Request:
    """An HTTP POST, ready to send."""

    url: URL
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


class Reply(NamedTuple):
    """A target's answer to a `Request`."""

    status: int
    body: bytes
    wait_s: float  # that its Retry-After asks for

    def raise_for_status(self) -> None:
        status = self.status
        if status in (400, 413, 422):
            raise ContentRefused(f"It refuses the message (HTTP {status}). See its own log for why.")
        if status in (401, 403):
            raise Undelivered(f"It refuses us (HTTP {status}). Check url, secret and headers.")
        if status in (404, 405, 410):
            raise Undelivered(f"Nothing takes alerts at that address (HTTP {status}). Check url.")
        if 300 <= status < 400:
            raise Undelivered(
                f"It redirects (HTTP {status}), which is not followed. Set url to the final address."
            )
        if not 200 <= status < 300:
            raise Undelivered(f"It is busy or failing (HTTP {status}). See its own log.", self.wait_s)


def tls_context_of(name: str, target: Target) -> SSLContext | None:
    """The TLS context of a target that has a `ca_file`. Raises `UserError` if that file is of no use."""
    return client_context(target.ca_file, f"delivery.targets.{name}") if target.ca_file else None


def post(request: Request, name: str, target: Target, timeout_s: float) -> Reply:
    """Blocks. Each request has its own event loop, so that even a name lookup that hangs delays no other."""
    try:
        return asyncio.run(_post(request, target, tls_context_of(name, target), timeout_s))
    except UserError as error:
        raise Undelivered(str(error)) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise Undelivered(_cause(error, timeout_s)) from None


async def _post(request: Request, target: Target, tls: SSLContext | None, timeout_s: float) -> Reply:
    ours = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "railpulse"}
    async with (
        asyncio.timeout(timeout_s),
        aiohttp.ClientSession(headers=ours) as session,
        session.post(
            request.url,
            data=request.body,
            headers={name: value.get_secret_value() for name, value in target.headers.items()}
            | request.headers,
            proxy=target.proxy.get_secret_value() if target.proxy else None,
            ssl=tls or True,
            allow_redirects=False,
        ) as response,
    ):
        body = b""
        while more := await response.content.read(MAX_REPLY_BYTES - len(body)):
            body += more
        return Reply(response.status, body, _wait_s(response.headers.get("Retry-After", "")))


def _wait_s(retry_after: str) -> float:
    """The header holds either seconds or a date. One that cannot be read asks for no pause."""
    try:
        if retry_after.isdecimal():
            wait_s = float(retry_after)
        else:  # HTTP's dates are all in GMT, though one form does not say so
            wait_s = parsedate_to_datetime(retry_after).replace(tzinfo=UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
    return min(max(wait_s, 0), MAX_RETRY_AFTER_S)


def _cause(error: Exception, timeout_s: float) -> str:
    match error:
        case TimeoutError():
            return f"It did not answer within {timeout_s:g} s. Check it and the firewall, or raise delivery.timeout_s."
        case aiohttp.ClientConnectorCertificateError():
            return "Its certificate is not trusted. Renew it, or set ca_file to its issuer's."
        case aiohttp.ClientSSLError():
            return "TLS failed. Check whether url should start with http:// or https://."
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "The proxy did not let the request through. Check proxy."
        case aiohttp.ClientConnectorDNSError():
            return "Its host name is unknown here. Check url and DNS, or set proxy."
        case aiohttp.ClientConnectorError(errno=int(number)):
            return f"It cannot be reached ({os.strerror(number)}). Start it, or check url."
        case ValueError():
            return "The request cannot be made. Check url and headers; give a password in only one of them."
    return f"The connection broke ({type(error).__name__}). Check it and the network."
