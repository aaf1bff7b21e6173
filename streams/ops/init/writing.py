"""The settings file, with a comment on everything that its reader should check."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from streams.core.config import Settings
from streams.core.config.base import Mapping
from streams.ingest.stations import tidy
from streams.ops.init.stations import SampleStations

WIDTH = 100


@dataclass(frozen=True)
class Proposal:
    """All that `init` has found out about a sample, to be written as a settings file."""

    source: str
    stream: str
    topic: str | None  # if the sample was one
    mapping: Mapping
    directions_found: str
    stations: SampleStations


def settings_text(proposal: Proposal, settings: Settings) -> str:
    return "\n".join(_lines(proposal, settings)) + "\n"


def table_settings_text(source: str, settings: Settings) -> str:
    """A table needs no mapping: only what the user had to say of it."""
    said = {name: value for name, value in settings.files if value and name != "columns"}
    lines = [
        *_heading(source, "analyst/tables", settings),
        *_section("files", "What the table cannot say about itself.", said),
    ]
    lines += _section("files.columns", "Our name = the table's headings.", settings.files.columns)
    lines += _section("od", "What the od table's times are.", settings.od.model_dump(exclude_defaults=True))
    return "\n".join(lines) + "\n"


def _heading(source: str, page: str, settings: Settings) -> Iterator[str]:
    yield f"# Written by `railpulse init` from {tidy(source)}."
    yield f"# docs/{page}.md explains these settings, and docs/reference/settings.md lists the others."
    if settings.kafka.brokers:
        yield from ("\n[kafka]", _pair("brokers", settings.kafka.brokers))
    if settings.schema_registry.url:
        yield from ("\n[schema_registry]", _pair("url", settings.schema_registry.url))
    yield "\n[time]"
    yield "# No sample can tell these two. The zone is that of times with no offset, and of all output."
    yield _pair("zone", settings.time.zone)
    yield _pair("country", settings.time.country) + "  # whose holidays apply"


def _lines(proposal: Proposal, settings: Settings) -> Iterator[str]:
    stream, found = proposal.stream, proposal.stations
    yield from _heading(proposal.source, "site/feeds", settings)
    yield from _section(
        "files",
        "Of files that are not UTF-8.",
        settings.files.model_dump(include={"encoding"}, exclude_none=True),
    )
    yield from (f"\n[{stream}]", _pair("topic", proposal.topic or getattr(settings, stream).topic))
    if found.names:
        yield "# The stations in the sample. These are always admitted, whatever garbage comes; others may join."
        yield from ("stations = [", *_wrapped(found.names), "]")
    yield from _mapping(proposal)
    if found.aliases or found.garbled:
        yield "\n# Spellings that seem to be one station. Remove any line that is wrong."
        yield "[stations.aliases]"
        yield from (_pair(alias, name) for alias, name in sorted(found.aliases.items()))
        yield from (f"# {_pair(name, '')}  # looks garbled: give its real name" for name in found.garbled)
    if found.devices:
        yield "\n# For taps with no station: how a device id begins = where the other taps from it were."
        yield "[stations.devices]"
        yield from (
            f"# {_pair(start, '')}  # {n:,} taps, and none names it" for start, n in found.unplaced.items()
        )
        yield from (_pair(start, name) for start, name in found.devices.items())


def _mapping(proposal: Proposal) -> Iterator[str]:
    mapping, table = proposal.mapping, f"{proposal.stream}.mapping"
    if mapping.date_order or mapping.clock_digits or mapping.log_format:
        yield f"\n[{table}]"
    if mapping.log_format:
        yield _pair("log_format", mapping.log_format)
    if mapping.date_order:
        yield _pair("date_order", mapping.date_order) + "  # how to read 01/02/2027"
    if digits := mapping.clock_digits:
        yield _pair("clock_digits", digits) + f"  # the time of day is {'HHMMSS'[:digits]}"
    yield from _section(f"{table}.columns", "Our name = the feed's.", mapping.columns)
    for ours, values in mapping.values.items():
        how = f", {proposal.directions_found}" if ours == "direction" else ""
        yield from _section(f"{table}.values.{ours}", f"The feed's value = ours{how}.", values)
    yield from _section(f"{table}.keep", "Rows with any other value are ignored.", mapping.keep)
    dropped = "Rows with these values are ignored: they seem to be neither entries nor exits."
    yield from _section(f"{table}.drop", dropped, mapping.drop)


def _section(name: str, comment: str, pairs: dict[str, Any]) -> list[str]:
    return [f"\n# {comment}", f"[{name}]", *(_pair(*pair) for pair in pairs.items())] if pairs else []


def _pair(key: str, value: Any) -> str:
    return f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    """JSON spells texts, numbers and lists as TOML does, but for the delete character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _wrapped(names: list[str]) -> Iterator[str]:
    unbroken = " ".join(_toml(name).replace(" ", "\0") + "," for name in names)
    lines = textwrap.wrap(unbroken, WIDTH, break_long_words=False, break_on_hyphens=False)
    return ("    " + line.replace("\0", " ") for line in lines)
