"""One Apache Kafka node on loopback, run from the jars that `make kafka` resolves."""

import argparse
import base64
import signal
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

JARS = Path(__file__).parents[1] / ".kafka" / "libs"
START_WITHIN_S = 90


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class LocalKafka:
    """Keeps its data in `folder`, so it can be stopped and started again."""

    def __init__(self, folder: Path, port: int | None = None, more: Mapping[str, object] = {}) -> None:
        """`more` properties override ours. Those of `listeners` are added to ours, and advertised."""
        self.folder, self._port = folder, port or free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.process: subprocess.Popen[bytes] | None = None
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(map(str, filter(None, [f"PLAINTEXT://{self.address}", more.get("listeners")])))
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "log.dirs": folder.resolve() / "data",
            "auto.create.topics.enable": "true",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            **more,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._properties = folder / "server.properties"
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def start(self) -> None:
        java = ["java", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{JARS}/*"]
        with (self.folder / "kafka.log").open("ab") as log:
            if not (self.folder / "data" / "meta.properties").exists():
                cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
                format_ = [
                    "kafka.tools.StorageTool",
                    "format",
                    f"--cluster-id={cluster}",
                    "-c",
                    str(self._properties),
                ]
                subprocess.run([*java, *format_], stdout=log, stderr=log, check=True)
            self.process = subprocess.Popen([*java, "kafka.Kafka", self._properties], stdout=log, stderr=log)
        deadline_s = time.monotonic() + START_WITHIN_S
        while self.process.poll() is None and time.monotonic() < deadline_s:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.2)
        self.stop()
        raise SystemExit(f"Kafka did not start. See {self.folder / 'kafka.log'}.")

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.wait()

    def __enter__(self) -> "LocalKafka":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=JARS.parent / "broker", help="where it keeps its data")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the broker would outlive us
    with LocalKafka(options.folder, options.port) as kafka, suppress(KeyboardInterrupt):
        print(f"Kafka is at {kafka.address}. Ctrl-C stops it.", flush=True)
        assert kafka.process
        kafka.process.wait()


if __name__ == "__main__":
    main()
