"""The demand models, fitted to the days in an analyst's files."""

from dataclasses import replace
from datetime import date

from models.presale.clusters import fit_clusters
from models.presale.projection import fit_presale_model
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import listed, say
from streams.domain.history.od import parts_of
from streams.domain.history.queries import QueryDay
from streams.railway.curves import curves_of
from streams.railway.projections import DemandModels
from streams.railway.trainers import cluster_sample, cluster_settings, presale_history

NOTED_SHARE = 0.1


class DemandStudy:
    """The presale curves in some days of ticket queries, to fit models to. Refuses days that hold none."""

    def __init__(self, days: dict[date, QueryDay], settings: Settings) -> None:
        if not days:
            raise UserError(
                "The files hold no query that can be counted. Check that they are the right ones."
            )
        self.settings, self.caveats = settings, []
        if not any(one.whole for one in days.values()):
            days = {day: replace(one, whole=True) for day, one in days.items()}
            self.caveats.append(
                say("No day is whole, so the parts of days stand in for days, and all levels are too low.")
            )
        elif parts := [str(day) for day, one in days.items() if not one.whole]:
            self.caveats.append(
                say("Not learnt from, since their queries break off: {days}.", days=listed(parts))
            )
        self.days = days
        self.curves = curves_of(days, settings)
        if not len(self.curves.ods):
            raise UserError(
                f"No query by a person is for travel within {settings.queries.presale_days} days. "
                "Check the files, or set queries.presale_days."
            )
        if (beyond := _share_beyond(days, self.curves.presale_days)) >= NOTED_SHARE:
            self.caveats.append(
                say(
                    "{share} of the clicks are left out, since they came {days} or more days before travel. "
                    "To count them, raise --presale-days.",
                    share=f"{beyond:.0%}",
                    days=self.curves.presale_days,
                )
            )

    def models(self) -> DemandModels:
        curves, settings = self.curves, self.settings
        return DemandModels(
            fit_presale_model(presale_history(curves, settings)),
            fit_clusters(cluster_sample(curves, settings), cluster_settings(settings)),
            settings.queries.hot_ratio,
        )


def _share_beyond(days: dict[date, QueryDay], presale_days: int) -> float:
    beyond = sum(one.features[parts_of(one.cells)[0] >= presale_days, 0].sum() for one in days.values())
    return float(beyond / max(sum(one.features[:, 0].sum() for one in days.values()), 1))
