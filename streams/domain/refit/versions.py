"""The stored versions of each model, and the one in service."""

import secrets
from datetime import date
from typing import Generic, Literal

import msgspec
from safetensors import SafetensorError

from streams.core.errors import UserError
from streams.domain.refit.trainer import Model, Trainer
from streams.engine import codec
from streams.engine.state_store import StateStore

KEPT_MODELS, KEPT_ENTRIES = 5, 30


class Version(msgspec.Struct):
    """One refit. An accepted one is `outdated` once it cannot be read, and `withdrawn` if its days are deleted."""

    number: int
    last_day: date | None  # of the history that it had
    outcome: Literal["accepted", "worse", "failed", "rolled_back", "outdated", "withdrawn"]
    error: float | None = None  # on the held-out days
    error_in_service: float | None = None
    seconds: float = 0

    def describe(self) -> str:
        scores = [f"{error:.4f}" for error in (self.error, self.error_in_service) if error is not None]
        judged = (
            f"held-out error {' against '.join(scores)}" if scores else "with too little history to judge"
        )
        return (
            f"version {self.number}, {self.outcome.replace('_', ' ')}, {judged}; history to {self.last_day}"
        )


class Catalogue(msgspec.Struct):
    """The list of one model's versions. Only the last few accepted ones have weights; the newest serves."""

    versions: list[Version] = []
    answered: str = ""  # the `history_stamp` at the last refit
    first_kept: int = 0  # the weights of earlier versions have been deleted, to make room

    @property
    def accepted(self) -> list[int]:
        numbers = (version.number for version in self.versions if version.outcome == "accepted")
        return [number for number in numbers if number >= self.first_kept][-KEPT_MODELS:]

    @property
    def in_service(self) -> int | None:
        return next(reversed(self.accepted), None)

    @property
    def version_in_service(self) -> Version | None:
        return next((one for one in self.versions if one.number == self.in_service), None)


def catalogue_key(name: str) -> str:
    return f"models:{name}"


class VersionStore(Generic[Model]):
    """Reads and writes one model's versions and their weights in the state store."""

    def __init__(self, state: StateStore, trainer: Trainer[Model]) -> None:
        self._state, self._trainer = state, trainer
        self._key, self._weights_key = catalogue_key(trainer.name), f"models:{trainer.name}:weights"
        self._candidates_key = f"models:{trainer.name}:candidates"

    def catalogue(self) -> Catalogue:
        return codec.decode(self._state.get(self._key), Catalogue)

    def load(self, number: int | None) -> Model | None:
        """None too if its weights are missing, damaged or in an outdated form."""
        return None if number is None else self._read(self._weights_key, number)

    def baseline(self, held_out_from: date) -> Model | None:
        """The version in service as it was before it learnt any day from then on, if there is such a thing."""
        if not (serving := self.catalogue().version_in_service):
            return None
        is_unseen = (serving.last_day or date.min) < held_out_from
        candidate = self._read(self._candidates_key, serving.number)
        return candidate or (self.load(serving.number) if is_unseen else None)

    def record(
        self, version: Version | None, model: Model | None, answered: str, candidate: Model | None = None
    ) -> None:
        catalogue = self.catalogue()
        catalogue.answered = answered
        if version:
            version.number = max((old.number for old in catalogue.versions), default=0) + 1
            catalogue.versions.append(version)
            for key, one in ((self._weights_key, model), (self._candidates_key, candidate)):
                if one:
                    self._state.put_fields(key, {str(version.number): codec.pack(one.to_arrays())})
        self._save(catalogue)

    def retire_outdated(self) -> None:
        """Take the versions that cannot be read out of service, and out of a rollback's reach."""
        catalogue = self.catalogue()
        for version in catalogue.versions:
            if version.number in catalogue.accepted and self.load(version.number) is None:
                version.outcome = "outdated"
        self._save(catalogue)

    def withdraw_since(self, day: date) -> None:
        """Withdraw the versions whose history reached that day, make a refit due, and cancel any under way."""
        catalogue = self.catalogue()
        catalogue.answered = secrets.token_hex(8)
        for version in catalogue.versions:
            if version.outcome == "accepted" and (version.last_day or date.min) >= day:
                version.outcome = "withdrawn"
        self._save(catalogue)

    def roll_back(self) -> int:
        """Withdraw the version in service. Returns the one that takes its place."""
        self.retire_outdated()
        catalogue = self.catalogue()
        if len(kept := catalogue.accepted) < 2:
            raise UserError(
                f"No earlier version of {self._trainer.name} is kept. See `railpulse models list`."
            )
        next(version for version in catalogue.versions if version.number == kept[-1]).outcome = "rolled_back"
        self._save(catalogue)
        return kept[-2]

    def _read(self, key: str, number: int) -> Model | None:
        blob = self._state.get_field(key, str(number))
        try:
            return self._trainer.load(codec.unpack(blob)[0]) if blob else None
        except (ValueError, LookupError, TypeError, OSError, SafetensorError):
            return None

    def _save(self, catalogue: Catalogue) -> None:
        accepted, recent = catalogue.accepted, catalogue.versions[-KEPT_ENTRIES:]
        catalogue.first_kept = min(accepted, default=catalogue.first_kept)
        catalogue.versions = [one for one in catalogue.versions if one.number in accepted or one in recent]
        self._state.put(self._key, codec.encode(catalogue))
        for key in (self._weights_key, self._candidates_key):
            unwanted = [field for field in self._state.field_names(key) if int(field) not in accepted]
            self._state.put_fields(key, dict.fromkeys(unwanted))


class ServingModel(Generic[Model]):
    """Gives the model that is in service, and loads another after each refit or rollback."""

    def __init__(self, state: StateStore, trainer: Trainer[Model]) -> None:
        self._versions = VersionStore(state, trainer)
        self.number: int | None = None
        self._model: Model | None = None

    def is_outdated(self) -> bool:
        return self._versions.catalogue().in_service != self.number

    def model(self) -> Model | None:
        if (number := self._versions.catalogue().in_service) != self.number:
            self._model, self.number = self._versions.load(number), number
        return self._model
