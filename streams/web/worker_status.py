"""What a worker tells its board's process about itself."""

import time

import msgspec

SILENT_FOR_S = 15


class WorkerStatus(msgspec.Struct):
    """Sent twice a second."""

    waiting_for: str | None  # why it is not counting, if it is not
    metrics: str  # its own, in Prometheus's format


class LatestWorkerStatus:
    """The last status that came. A worker that has sent none for a while counts as stuck."""

    def __init__(self) -> None:
        self._status, self._heard_at_s = WorkerStatus("starting", ""), time.monotonic()

    def hear(self, line: bytes) -> None:
        self._status, self._heard_at_s = msgspec.json.decode(line, type=WorkerStatus), time.monotonic()

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._heard_at_s < SILENT_FOR_S

    @property
    def waiting_for(self) -> str | None:
        return self._status.waiting_for if self.is_alive else "the worker does not answer"

    @property
    def has_lost_kafka(self) -> bool:
        return (self.waiting_for or "").startswith("Kafka")

    @property
    def metrics(self) -> bytes:
        return self._status.metrics.encode()
