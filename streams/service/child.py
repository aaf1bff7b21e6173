"""A process that does one job for a worker, and ends when the worker does."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

import msgspec
from pydantic import SecretStr

from streams.adapters.redis.store import RedisStore, is_out_of_memory
from streams.adapters.stage import OUTAGES, Readiness
from streams.core.config import Settings
from streams.service.logs import start_logging

EX_REDIS_FULL = os.EX_CANTCREAT


class ChildProcess:
    """The worker's handle on a Python module that it has started, and that calls `run_as_child`."""

    def __init__(
        self, module: str, job: str, settings: Settings, store: RedisStore, files: Sequence[int] = ()
    ) -> None:
        """`files` stay open in it."""
        command = [sys.executable, "-P", "-m", module, job]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, bufsize=0, process_group=0, pass_fds=files
        )
        self.send([settings.model_dump(exclude={"hash_key", "redis"}), store.url])

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    @property
    def has_crashed(self) -> bool:
        return self._process.poll() not in (None, 0, os.EX_TEMPFAIL, EX_REDIS_FULL)

    @property
    def found_redis_full(self) -> bool:
        return self._process.poll() == EX_REDIS_FULL

    def send(self, message: object) -> None:
        """May block."""
        assert self._process.stdin
        self._process.stdin.write(msgspec.json.encode(message, enc_hook=_revealed) + b"\n")

    def stop(self) -> None:
        self._process.kill()  # as safe as any crash
        self._process.communicate()


def run_as_child(
    work: Callable[[str, Settings, RedisStore], None], on_message: Callable[[bytes], None] = lambda _: None
) -> None:
    """The settings and then messages come on standard input, which closes when the worker dies, however it dies."""
    start_logging()
    # Not `sys.stdin`, whose lock the interpreter needs in order to exit.
    lines = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
    settings, redis_url = msgspec.json.decode(lines.readline())

    def listen() -> None:
        for line in lines:
            if line.endswith(b"\n"):
                on_message(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        work(sys.argv[1], Settings(**settings), RedisStore(redis_url, settings["prefix"]))
    except OUTAGES as error:
        Readiness().waiting(error)
        sys.exit(EX_REDIS_FULL if is_out_of_memory(error) else os.EX_TEMPFAIL)


def _revealed(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
