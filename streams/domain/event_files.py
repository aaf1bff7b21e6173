"""Event files, decoded whole and put in time order."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.domain.stream import Stream
from streams.engine.grouping import joined
from streams.engine.registry import NameRegistry, registered
from streams.engine.state_store import StateStore
from streams.ingest.decoder import Decoder, Events
from streams.ingest.files import InputFile
from streams.ingest.outcomes import FIELDS, Reason, is_rejected

# Shows one phase of the work, given its name and size, and yields a function that advances it.
Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


def load_events(
    files: Iterable[tuple[int, InputFile]],
    decoder: Decoder,
    registry: NameRegistry,
    now_s: float,
    on_rows: Callable[[int], None],
) -> np.ndarray:
    """Every row, whatever became of it. A row's `partition` is the number given with its file."""
    blocks, names, paths = [np.empty(0, decoder.dtype)], dict[str, int](), {}
    for number, file in files:
        first, paths[number] = len(blocks), file.path
        for parsed in file.blocks:
            parsed.origins["partition"] = number
            events = decoder.decode(parsed, now_s)
            blocks.append(decoder.renumbered(events.rows, events.names, names))
            on_rows(len(parsed.origins))
        refuse_if_unusable(file.path, blocks[first:], decoder)
    # All at once, so that the order of the rows has no say in which stations are admitted.
    rows = registered(Events(joined(blocks), list(names)), type(decoder), registry)
    for number in np.unique(rows["partition"][rows["reason"] == Reason.TOO_MANY_STATIONS]).tolist():
        refuse_if_unusable(paths[number], [rows[rows["partition"] == number]], decoder)
    # Sorting times with their row numbers in the low bits is stable, and many times faster than `argsort`.
    in_order = np.sort(rows["time"].astype(np.uint64) << 32 | np.arange(len(rows), dtype=np.uint64))
    return rows.take(in_order.astype(np.uint32))


def load_for(
    stream: Stream,
    files: Sequence[InputFile],
    settings: Settings,
    progress: Progress,
    history: StateStore | None = None,
) -> tuple[np.ndarray, NameRegistry]:
    """The events of those files that are the stream's input, and their names."""
    decoder = stream.decoder(settings)
    registry = NameRegistry(
        stream.max_names, stream.admission_for(settings, history or StateStore(), whole=True)
    )
    ours = [(number, file) for number, file in enumerate(files) if file.schema is decoder.schema]
    with progress("Reading", None) as advance:
        return load_events(ours, decoder, registry, time.time(), advance), registry


def refuse_if_unusable(path: Path, blocks: list[np.ndarray], decoder: Decoder) -> None:
    """A file with nothing but rejects is in a form that we have not been told about."""
    if not any((rows["reason"] == Reason.COUNTED).any() for rows in blocks) and (
        cause := commonest_cause(blocks)
    ):
        raise UserError(
            f"No row of {path} can be counted: {cause}. "
            f"Mend the file, or let `railpulse init FILE` describe it under [{decoder.schema.name}.mapping]."
        )


def commonest_cause(blocks: list[np.ndarray]) -> str:
    """The commonest reason and field among the rejected rows; empty if there are none."""
    causes = Counter(
        cause for rows in blocks for cause in rows[is_rejected(rows)][["reason", "field"]].tolist()
    )
    for (reason, field), _ in causes.most_common(1):
        return Reason(reason).label + (f" in {FIELDS[field]}" if field else "")
    return ""
