"""Works out advice beside the leader, so that no minute waits for it."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from streams.domain.outputs.records.alerts import Advice

# Gives the advice for each alert that gets any, by the alert's id. It must not touch the leader's state.
AdviceJob = Callable[[], Mapping[str, Advice]]

log = logging.getLogger("railpulse")


class Adviser:
    """Runs one job at a time, in a thread. Of those that wait, only the newest is kept."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "advice")
        self._waiting: AdviceJob | None = None
        self.running: Future[Mapping[str, Advice]] | None = None

    @property
    def has_finished(self) -> bool:
        return bool(self.running and self.running.done())

    def ask(self, job: AdviceJob) -> None:
        """It starts at the next `collect`, so a replay, which never collects, spends no time on it."""
        self._waiting = job

    def collect(self) -> Mapping[str, Advice] | None:
        """The result of the job that has finished, if one has. A job that failed gives no advice."""
        result: Mapping[str, Advice] | None = None
        if self.running and self.running.done():
            if error := self.running.exception():
                log.error("No advice could be worked out.", exc_info=error)
            result, self.running = {} if error else self.running.result(), None
        if self._waiting and not self.running:
            self.running, self._waiting = self._thread.submit(self._waiting), None
        return result
