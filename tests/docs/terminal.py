"""A reader's shell, in the current folder."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.servers import BIN, eventually

WITHIN_S = 600


class Terminal(ExitStack):
    """Each command sees what earlier ones exported. Closing it ends all that still run."""

    def __init__(self):
        super().__init__()
        self.env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        self._folder, self._running = Path(self.enter_context(tempfile.TemporaryDirectory())), []

    def run(self, command):
        """Waits for it to end well, and gives what it printed."""
        exported = self._folder / "exported"
        process, log = self._spawn(f"{command}\nenv -0 >{exported}")
        assert process.wait(WITHIN_S) == 0, f"{command}\n{log.read_text()}"
        self.env = dict(pair.split("=", 1) for pair in exported.read_text().split("\0")[:-1])
        return log.read_text()

    def start(self, command, until):
        """Leaves it running, as in another window, and gives the match of `until` in what it prints."""
        process, log = self._spawn(f"exec {command}")
        self._running.append((process, log))
        with suppress(AssertionError):
            eventually(lambda: process.poll() is not None or re.search(until, log.read_text()), WITHIN_S)
        found = re.search(until, log.read_text())
        assert found and process.poll() is None, f"{command}\n{log.read_text()}"
        return found

    def interrupt(self):
        """Ctrl-C in each other window, the latest first. What ran there must have lasted, and must end quietly."""
        while self._running:
            process, log = self._running.pop()
            assert process.poll() is None, log.read_text()
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(60) in (0, 128 + signal.SIGINT, -signal.SIGINT), log.read_text()
            assert "Traceback" not in log.read_text(), log.read_text()

    def _spawn(self, script):
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as log:
            process = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", script],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                # Tests that run as a background job ignore Ctrl-C, and the command would inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.callback(_end, process)
        return process, Path(log.name)


def _end(process):
    """Gently at first, so that a worker takes its private Redis with it."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, how)
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
