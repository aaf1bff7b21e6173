"""Settings that are valid, but cannot work or are unsafe."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from streams.catalog.streams import enabled
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.ops.doctor.result import CheckResult, fault, ok, warning


def check_settings(settings: Settings, path: Path | None) -> Iterator[CheckResult]:
    """Faults: a country, mapping or station table cannot be used; no input is enabled; `state_dir` is not writable.

    Warnings: secrets are in a file that everyone can read; a second worker or machine could not join.
    """
    calendar_of(settings.time)
    for stream in enabled(settings):
        stream.decoder(settings)
    yield ok(
        f"{path} is valid." if path else "There is no railpulse.toml: the defaults and the environment apply."
    )
    if not enabled(settings):
        yield fault("No input is enabled.", "Set taps.enabled or queries.enabled to true.")
    if (
        path
        and path.stat().st_mode & 0o004
        and _has_secret(settings, tomllib.loads(path.read_text("utf-8-sig")))
    ):
        yield warning(
            f"{path} holds secrets, and every user of this machine can read it.",
            f"Run `chmod o-r {path}`, or move them to the environment.",
        )
    folder = next(
        one for one in (settings.state_path, *settings.state_path.absolute().parents) if one.exists()
    )
    needs_folder = not (settings.kafka.brokers and settings.redis.url and settings.hash_key)
    if needs_folder and not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        yield fault(f"{settings.state_path} cannot be written.", "Set state_dir to a folder that can.")
    if settings.kafka.brokers and not settings.redis.url:
        yield warning("With a private Redis, only one worker can run.", "For more, set redis.url.")
    elif settings.kafka.brokers and not settings.hash_key:
        yield warning(
            "The key for pseudonyms is kept on this machine, so workers elsewhere cannot join.",
            f"Set RAILPULSE_HASH_KEY on each: to the text of {settings.state_path / 'hash.key'}, if that exists.",
        )


def _has_secret(setting: Any, written: Any) -> bool:
    """Whether anything that the file gives is a secret. The address of Redis is one only with a password."""
    if isinstance(setting, SecretStr):
        return (
            not str(written).startswith(
                ("redis://", "rediss://", "redis+sentinel://", "rediss+sentinel://", "unix://")
            )
            or "@" in written
            or "=" in written
        )
    if isinstance(setting, list):
        return any(map(_has_secret, setting, written))
    if isinstance(setting, BaseModel | dict) and isinstance(written, dict):
        return any(_has_secret(dict(setting).get(name), value) for name, value in written.items())
    return False
