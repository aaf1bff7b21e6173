"""Event files, decoded whole and put in time order."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from streams.config import Settings
from streams.errors import UserError
from streams.reading.decoder import Decoder
from streams.reading.files import File
from streams.reading.pseudonyms import Pseudonyms
from streams.reading.verdicts import FIELDS, Reason, is_rejected
from streams.spine.grouping import joined
from streams.spine.pipeline import Pipeline
from streams.spine.registry import Registry
from streams.spine.shard import registered

# Shows one phase of the work, given its name and size, and yields a function that advances it.
Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


def load_events(
    files: Iterable[tuple[int, File]],
    decoder: Decoder,
    registry: Registry,
    now_s: float,
    on_rows: Callable[[int], None],
) -> np.ndarray:
    """Every row, whatever became of it. A row's `partition` is the number given with its file."""
    blocks = [np.empty(0, decoder.dtype)]
    for number, file in files:
        of_file = []
        for parsed in file.blocks:
            parsed.origins["partition"] = number
            of_file.append(registered(decoder.decode(parsed, now_s), type(decoder), registry))
            on_rows(len(parsed.origins))
        refuse_if_unusable(file.path, of_file, decoder)
        blocks += of_file
    rows = joined(blocks)
    return rows.take(rows["time"].argsort(kind="stable"))


def load_for(
    pipeline: Pipeline, files: Sequence[File], settings: Settings, progress: Progress
) -> tuple[np.ndarray, Registry]:
    """The events of those files that are the pipeline's input, under a key that is used once."""
    decoder, registry = (
        pipeline.decoder(settings, Pseudonyms(secrets.token_hex())),
        Registry(pipeline.most_names),
    )
    ours = [(number, file) for number, file in enumerate(files) if file.schema is decoder.schema]
    with progress("Reading", None) as advance:
        return load_events(ours, decoder, registry, time.time(), advance), registry


def refuse_if_unusable(path: Path, blocks: list[np.ndarray], decoder: Decoder) -> None:
    """A file with nothing but rejects is in a form that we have not been told about."""
    if not any((rows["reason"] == Reason.COUNTED).any() for rows in blocks):
        rejects = [rows[is_rejected(rows)] for rows in blocks]
        causes = Counter(cause for rows in rejects for cause in rows[["reason", "field"]].tolist())
        for (reason, field), _ in causes.most_common(1):
            where = f" in {FIELDS[field]}" if field else ""
            raise UserError(
                f"No row of {path} can be counted: {Reason(reason).label}{where}. "
                f"Mend the file, or let `railpulse init FILE` describe it under [{decoder.schema.name}.mapping]."
            )
