"""Commands on the models in service. The service picks up a change within seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.common import Config, RedisUrl, progress, settings_from
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.adapters.redis.store import RedisStore
    from streams.core.config import Settings
    from streams.domain.refit.trainer import Trainer

app = typer.Typer(help="See, refit and roll back the models.", no_args_is_help=True)


@app.command("list")
def list_(config: Config = None, redis: RedisUrl = None) -> None:
    """Each model's recent versions. A star marks the one in service.

    The last five accepted versions are kept. A version is one of:

    \b
    - `accepted`: it went into service.
    - `worse`, `failed`: it lost on the held-out days, or had NaN weights.
    - `rolled back`: `models rollback` took it out.
    - `outdated`: this release cannot read it, so the service refits at once.
    - `withdrawn`: it had learnt from days that were since deleted.
    """
    from streams.domain.refit.versions import VersionStore
    from streams.engine.state_store import StateStore

    with model_store(settings_from(config, redis=redis)) as store:
        for trainer in _trainers([]):
            (versions := VersionStore(StateStore(store), trainer)).retire_outdated()  # as the next refit will
            catalogue = versions.catalogue()
            typer.echo(f"{trainer.name}{'' if catalogue.versions else ': not fitted yet'}")
            for version in reversed(catalogue.versions):
                typer.echo(f"  {'*' if version.number == catalogue.in_service else ' '} {version.describe()}")


@app.command()
def refit(
    names: Annotated[list[str] | None, typer.Argument(help="All of them by default.")] = None,
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """Train now. A new version goes into service only if it is no worse on recent held-out days.

    The service does this whenever a day joins the history, and after an import or a deletion. If a refit crashes, the
    old model serves on and it is tried again 10 minutes later. The models need this much history:

    \b
    - `flow`: about 9 days. It is judged on the last.
    - `daily`: 28 days. From 70, it is judged on the last 14.
    - `presale`, `clusters`: 1 day. From 5, they are judged on the last 2.
    - `periods`: 1 day. From 4 of a type, it is judged on the last.
    """
    settings, trainers = settings_from(config, redis=redis), _trainers(names or [])
    with model_store(settings) as store:
        refit_each(trainers, settings, store)


@app.command()
def rollback(name: str, config: Config = None, redis: RedisUrl = None) -> None:
    """Withdraw the version in service, and return to the one before."""
    from streams.service.refitter import roll_back_and_commit

    settings, (trainer,) = settings_from(config, redis=redis), _trainers([name])
    with model_store(settings) as store:
        number = roll_back_and_commit(trainer, settings, store)
    typer.echo(f"{name}: version {number} is in service")


def refit_each(trainers: list["Trainer"], settings: "Settings", store: "RedisStore") -> None:
    from streams.service.refitter import refit_and_commit

    for trainer in trainers:
        with progress(f"Refitting {trainer.name}", None):
            version = refit_and_commit(trainer, settings, store, only_if_due=False)
        typer.echo(f"{trainer.name}: {version.describe() if version else 'too little history to learn from'}")


def _trainers(names: list[str]) -> list["Trainer"]:
    from streams.catalog.streams import all_trainers

    trainers = all_trainers()
    if unknown := set(names) - trainers.keys():
        raise UserError(f"No model is called {', '.join(unknown)}. Choose from {', '.join(trainers)}.")
    return [trainers[name] for name in names or trainers]


@contextmanager
def model_store(settings: "Settings") -> Iterator["RedisStore"]:
    from streams.adapters.redis.connect import connect
    from streams.adapters.redis.identity import check_identity
    from streams.adapters.redis.store import Fenced

    with connect(settings, "either") as store:
        check_identity(store, settings)
        try:
            yield store
        except Fenced:
            raise UserError(
                "The model changed meanwhile. See `railpulse models list`, and try again."
            ) from None
