"""The Schema Registry, if one is set: the packages, the way in, and an answer."""

from collections.abc import Iterator

from yarl import URL

from streams.adapters.schema_registry.connect import deserialiser_of
from streams.core.config import Settings
from streams.core.config.web import is_loopback
from streams.ops.doctor.result import CheckResult, ok, warning


def check_schema_registry(settings: Settings) -> Iterator[CheckResult]:
    """Faults: the extra `registry` is not installed; there is no answer; a password or certificate is refused.

    Warnings: a password is sent without TLS.
    """
    if not (deserialiser := deserialiser_of(settings)):
        return
    section = settings.schema_registry
    deserialiser.registry.check()
    yield ok(f"The Schema Registry at {section.url} answers.")
    if section.password and any(
        url.scheme == "http" and not is_loopback(str(url.host)) for url in map(URL, section.urls)
    ):
        yield warning(
            "Without TLS, the network can see our password.", "Start schema_registry.url with https://."
        )
