"""One Apicurio Registry on loopback, run from what `make schema-registry` fetches. It keeps its schemas in memory."""

import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from infra.local_kafka import START_WITHIN_S, free_port

PROGRAM = Path(__file__).parents[1] / ".registry" / "registry.jar"


class LocalRegistry:
    """`url` is that of its Confluent-compatible API."""

    def __init__(self, log: Path) -> None:
        self._log, self._port = log, free_port()
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"

    def __enter__(self) -> "LocalRegistry":
        options = ["-Xmx400m", "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self._port}"]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(["java", *options, "-jar", PROGRAM], stdout=log, stderr=log)
        deadline_s = time.monotonic() + START_WITHIN_S
        while self.process.poll() is None and time.monotonic() < deadline_s:
            with suppress(OSError), urllib.request.urlopen(f"{self.url}/subjects", timeout=START_WITHIN_S):
                return self
            time.sleep(0.2)
        self.__exit__()
        raise SystemExit(f"The Schema Registry did not start. See {self._log}.")

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
