"""Find the configured Redis, or run a private one."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal
from urllib.parse import urlencode

import redis
from redis.sentinel import MasterNotFoundError

from streams.adapters.redis.identity import check_format
from streams.adapters.redis.private_redis import PrivateRedis, wait_for_private_redis
from streams.adapters.redis.store import RedisStore, reason_of
from streams.adapters.tls import explain_tls_error, tls_context
from streams.core.config import Settings
from streams.core.config.service import Redis
from streams.core.errors import UserError
from streams.core.files import try_lock

# A private Redis belongs to one process. Others may join it, and some can start it for a while themselves.
Access = Literal["own", "join", "either"]


@contextmanager
def connect(settings: Settings, access: Access) -> Iterator[RedisStore]:
    """Refuses a Redis that a newer railpulse has written, before anything can touch it."""
    with connect_unchecked(settings, access) as store:
        try:
            with suppress(redis.BusyLoadingError):  # whoever writes checks again
                check_format(store)
            yield store
        except redis.RedisError as error:
            raise UserError(
                f"Redis at {store.address} failed: {reason_of(error)} Check it, and try again."
            ) from None


@contextmanager
def connect_unchecked(settings: Settings, access: Access) -> Iterator[RedisStore]:
    """Like `connect`, but without checking the stored format."""
    if settings.redis.url:
        url = _url_with_credentials(settings.redis.url.get_secret_value(), settings.redis)
        if problem := _why_unusable(store := RedisStore(url, settings.prefix)):
            raise UserError(problem)
        yield store
        return
    folder = settings.state_path
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "redis.lock").open("w") as lock:
        owned_by_another = not try_lock(lock)
        if owned_by_another and access == "own":
            raise UserError(
                f"Another railpulse is using the private Redis in {folder}. "
                "Stop it; several workers need --broker, and one Redis with --redis."
            )
        if owned_by_another:
            yield wait_for_private_redis(folder, settings.prefix)
        elif access == "join":
            raise UserError(
                "No railpulse is running here. Start `railpulse run`, or give --broker or --redis."
            )
        else:
            with PrivateRedis(folder, settings.prefix) as store:
                yield store


def _url_with_credentials(url: str, section: Redis) -> str:
    """With the credentials and certificates, since the URL is all that a worker's children are told."""
    if section.names_certificates:
        tls_context(section, "redis")
    options = {
        "username": section.username,
        "password": section.password and section.password.get_secret_value(),
        "sentinel_username": section.sentinel_username,
        "sentinel_password": section.sentinel_password and section.sentinel_password.get_secret_value(),
        "ssl_ca_certs": section.ca_file,
        "ssl_certfile": section.cert_file,
        "ssl_keyfile": section.key_file,
        "ssl_password": section.key_password and section.key_password.get_secret_value(),
    }
    query = urlencode({name: value for name, value in options.items() if value})
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def _why_unusable(store: RedisStore) -> str | None:
    where = f"Redis at {store.address}"
    try:
        with suppress(redis.BusyLoadingError):
            store.redis.ping()
    except MasterNotFoundError as error:
        return str(error)
    except redis.AuthenticationError:
        return f"{where} refused the password, or wants one. Mend it in redis.password or redis.url."
    except redis.ResponseError as error:
        return f"{where} refused: {reason_of(error).rstrip('.')}. Check redis.url and our user's rights."
    except redis.RedisError as error:
        return explain_tls_error(str(error), where, "redis") or _why_no_answer(store, error)
    except TypeError:
        return "redis.url has an option that is unknown. Check what follows its `?`."
    return None


def _why_no_answer(store: RedisStore, error: redis.RedisError) -> str:
    cause, has_tls = error.__context__, store.url.startswith("rediss")
    if has_tls and isinstance(cause, ssl.SSLError | ConnectionResetError | BrokenPipeError):
        fix = "See that this port speaks TLS, and whether it wants redis.cert_file"
        return f"Redis at {store.address} hung up. {fix}."
    if isinstance(cause, ConnectionResetError) or "closed by server" in str(error):
        return f"Redis at {store.address} hung up. If it speaks TLS, start redis.url with rediss://."
    hint = ": without TLS on that port, it starts with redis://" if has_tls else ""
    return f"No Redis answers at {store.address}. Start it, or mend redis.url{hint}."
