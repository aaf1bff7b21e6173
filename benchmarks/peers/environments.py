"""The peers, and an environment for each, made from pinned versions when it is first needed."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENTS = Path(__file__).parents[2] / ".bench" / "envs"


@dataclass(frozen=True)
class Peer:
    share: float  # of the topic, which it reads from the start: sized to its speed
    packages: str
    warm_up: float = 0  # the part of its share that it may read before the clock starts
    most_wrong: float = 0  # of its cells
    jar: str | None = None


PEERS = {
    "faust": Peer(
        1 / 400,
        "faust-streaming==0.15.3 mode-streaming==0.7.1 aiokafka==0.14.0 orjson==3.13.0 uvloop==0.24.0",
        most_wrong=0.05,  # some runs are not exact
    ),
    "quix": Peer(1 / 50, "quixstreams==3.28.1 confluent-kafka==2.12.2 orjson==3.13.0 rocksdict==0.3.29"),
    "pathway": Peer(1 / 16, "pathway==0.33.0 opentelemetry-sdk==1.38.0"),
    "flink": Peer(
        3 / 8,
        "apache-flink==2.2.1",
        warm_up=1 / 3,
        most_wrong=0.05,  # it drops late taps
        jar="org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
    ),
    "bytewax": Peer(1, "bytewax==0.21.1 confluent-kafka==2.16.2 msgspec==0.23.0"),
}


def python_of(name: str) -> Path:
    return python_with(name, PEERS[name].packages, PEERS[name].jar)


def python_with(name: str, packages: str, jar: str | None = None) -> Path:
    folder = ENVIRONMENTS / name
    python, installed, pins = folder / "bin" / "python", folder / "installed", f"{packages} {jar}"
    if installed.exists() and installed.read_text() == pins:
        return python
    print(f"Installing {name} in {folder}", flush=True)
    steps = [
        [sys.executable, "-m", "venv", str(folder)],
        [str(python), "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages.split()],
    ]
    if jar:
        for stale in folder.glob("jars/*.jar"):
            stale.unlink()
        into = f"-DoutputDirectory={folder / 'jars'}"
        steps.append(["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={jar}", into])
    try:
        for step in steps:
            subprocess.run(step, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"Could not install {name}: {error} Mend that, or name the other engines.") from None
    installed.write_text(pins)
    return python
