"""The one module here that can be imported without the extra."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from streams.core.config import Settings
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.adapters.schema_registry.deserialiser import Deserialiser


def deserialiser_of(settings: Settings) -> "Deserialiser | None":
    """None if the settings name no registry. It asks the registry nothing yet."""
    if not settings.schema_registry.url:
        return None
    try:
        from streams.adapters.schema_registry.deserialiser import Deserialiser
    except ImportError as error:
        raise UserError(
            f"schema_registry.url is set, but the packages for Avro and Protobuf are not installed ({error}). "
            "Run `pip install -c constraints.txt '.[registry]'` in railpulse's folder."
        ) from None
    return Deserialiser(settings.schema_registry)


def json_reader(settings: Settings) -> Callable[[list[bytes]], list[bytes]]:
    """`Deserialiser.as_json`; with no registry, a function that changes nothing."""
    return deserialiser.as_json if (deserialiser := deserialiser_of(settings)) else list
