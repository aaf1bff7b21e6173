"""The saved model: one file of safetensors and JSON."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
from safetensors import SafetensorError

from models.modes.comparison import Ensemble
from models.modes.variables import Variable, inputs_of
from streams.core.errors import UserError
from streams.engine.codec import pack, unpack

BLOCK_ROWS = 20_000
KIND, FORMAT = "railpulse mode choice", 1


@dataclass(frozen=True)
class ChoiceModel:
    """A trained mode choice model, with all that is needed to read new travellers. Its fields are saved by name."""

    target: str
    modes: list[str]
    unknown: dict[str, list[str]]
    variables: list[Variable]
    chooser: Ensemble
    weights: dict[str, float]  # of the chooser's members
    refits: list[Ensemble] = field(default_factory=list)  # on halves of the survey, for intervals

    def probabilities(self, answers: np.ndarray, member: str) -> np.ndarray:
        blocks = np.split(answers, range(BLOCK_ROWS, len(answers), BLOCK_ROWS))
        return np.vstack(
            [self.chooser.probabilities(inputs_of(self.variables, rows), {member: 1}) for rows in blocks]
        )


def save(model: ChoiceModel, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    about = {"kind": KIND, "format": FORMAT, "model": msgspec.to_builtins(model, enc_hook=set_aside)}
    path.write_bytes(pack(arrays, about))


def load(path: Path) -> ChoiceModel:
    foreign = UserError(
        f"{path} is not a mode choice model, or is damaged. Make one with `railpulse modes fit`."
    )
    blob = path.read_bytes()
    try:
        arrays, about = unpack(blob)
        if about["kind"] != KIND:
            raise foreign
        if about["format"] > FORMAT:
            raise UserError(
                f"{path} has model format {about['format']}, and this railpulse reads up to {FORMAT}. "
                "Upgrade railpulse, or fit the model again."
            )
        return msgspec.convert(about["model"], ChoiceModel, dec_hook=lambda _, name: arrays[name])
    except (OSError, pa.ArrowException, SafetensorError, msgspec.MsgspecError, KeyError, TypeError):
        raise foreign from None
