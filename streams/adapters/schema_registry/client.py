"""Asking the registry for schemas, and what to say when it does not answer."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streams.adapters.tls import explain_tls_error, tls_context
from streams.core.config.service import SchemaRegistry
from streams.core.errors import RegistryUnavailable

ANSWER_WITHIN_S = 5
# The registry's own codes for a subject, version or schema that it lacks. A bare 404 may be a proxy's.
_NOT_FOUND = (40401, 40402, 40403)


class Fetched(NamedTuple):
    """A schema with all that is needed to read its records."""

    schema: Schema
    referenced: dict[str, Schema]  # by name, at any depth
    client: SchemaRegistryClient  # has all these in its cache, so it never asks the registry for them again


class RegistryClient:
    """Fetches schemas. Each method blocks, and raises `RegistryUnavailable` unless the registry gives an answer."""

    def __init__(self, section: SchemaRegistry) -> None:
        tls_context(section, "schema_registry")
        self._where = f"The Schema Registry at {section.url}"
        self._options = _options(section)
        self._client = SchemaRegistryClient(self._options)

    def check(self) -> None:
        with self._asking():
            self._client.get_schema_types()

    def fetch(self, schema_id: int) -> Fetched | None:
        """None if the registry lacks the schema, or any that it refers to."""
        with self._asking():
            try:
                schema, form = self._schema(schema_id), None
                if schema.schema_type == "PROTOBUF":
                    schema = self._schema(schema_id, form := "serialized")
                fetched = Fetched(schema, _referenced(self._client, schema, form), self._client)
            except SchemaRegistryError as error:
                if error.error_code in _NOT_FOUND:
                    return None
                raise
        self._client = SchemaRegistryClient(self._options)
        return fetched

    def _schema(self, schema_id: int, form: str | None = None) -> Schema:
        self._client.clear_caches()  # it would give a bad reply again, or the schema in another form
        if not (schema := self._client.get_schema(schema_id, fmt=form)).schema_str:
            raise ValueError("the reply holds no schema")
        return schema

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client passes on whatever its HTTP library or a strange reply raises
            raise RegistryUnavailable(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        """In our own words, since a server's may quote what we sent it."""
        where, status = self._where, error.http_status_code if isinstance(error, SchemaRegistryError) else 0
        if status == 401:
            return f"{where} does not let us in. Mend schema_registry.username and schema_registry.password."
        if status == 403:
            return f"{where} does not let us read a schema. Grant our user the right to read the topic's subjects."
        if status >= 500 or status == 429:
            return f"{where} fails with HTTP status {status}. Look at its log."
        if status or isinstance(error, ValueError | TypeError | AttributeError):
            return f"{where} does not answer as a registry does. Mend schema_registry.url."
        return (
            explain_tls_error(str(error), where, "schema_registry")
            or f"{where} does not answer ({type(error).__name__}). Start it, or mend schema_registry.url."
        )


def _referenced(client: SchemaRegistryClient, schema: Schema, form: str | None) -> dict[str, Schema]:
    found: dict[str, Schema] = {}
    pending = list(schema.references or ())
    for one in pending:
        if (name := str(one.name)) not in found:
            version = client.get_version(str(one.subject), one.version or "latest", deleted=True, fmt=form)
            found[name] = version.schema
            pending += version.schema.references or ()
    return found


def _options(section: SchemaRegistry) -> dict[str, object]:
    system = ssl.get_default_verify_paths()  # the client would trust a list of issuers of its own
    security = {
        "basic.auth.user.info": section.password
        and f"{section.username}:{section.password.get_secret_value()}",
        "ssl.ca.location": section.ca_file or system.cafile or system.capath,
        "ssl.certificate.location": section.cert_file,
        "ssl.key.location": section.key_file,
        "ssl.key.password": section.key_password and section.key_password.get_secret_value(),
    }
    given: dict[str, object] = {name: str(value) for name, value in security.items() if value}
    return given | {"url": section.url, "timeout": ANSWER_WITHIN_S, "max.retries": 0}
