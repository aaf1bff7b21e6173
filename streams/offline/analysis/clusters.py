"""Every OD and date's cluster, and what the clusters are like."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.decomposition import PCA

from models.presale.clusters import Clusters, day_classes, training_rows
from models.presale.comparison import compare_methods
from models.presale.presales import Presales
from models.presale.profiles import cluster_profiles
from streams.core.language import say, term
from streams.domain.outputs.report import COLOURS, Report
from streams.offline.analysis.demand import DemandStudy
from streams.offline.analysis.line import geography
from streams.offline.analysis.result import StudyResult, new_report
from streams.railway.projections import DateProjection
from streams.railway.trainers import cluster_sample, cluster_settings

MAX_POINTS = 3000
MIN_TO_COMPARE = 50
RUNS_TO_COMPARE = 3
GLOSSARY = (
    "cluster: ODs and dates with like presale curves share one, numbered from 0, the coldest.",
    "day_class: ordinary dates and holidays, with their eves and the days after, are clustered apart.",
    "hot: in the hottest cluster, which holds the busiest ODs. It does not mean busier than usual.",
)


class ClusterStudy:
    """Puts each OD and travel date in a cluster of similar presale curves, and describes the clusters."""

    def __init__(self, study: DemandStudy, line: pd.DataFrame | None = None) -> None:
        self._study, self._curves, self._models = study, study.curves, study.models()
        self._settings = cluster_settings(study.settings)
        self._geography = None if line is None else geography(line, study.curves)
        self.caveats = list(study.caveats)
        if self._geography is not None and self._geography["km"].isna().all():
            self.caveats.append(
                say("No OD runs between stations of the line: check its names and telecodes.")
            )
            self._geography = None

    def result(self, compare: bool) -> StudyResult:
        """`compare` adds other clustering methods to the report."""
        rows = pd.concat(map(self._rows, self._curves.travel_dates))
        table, notes = pa.Table.from_pandas(rows, preserve_index=False), [*self.caveats, *map(say, GLOSSARY)]
        return StudyResult(table, "ODs and dates", self._report(compare), notes, self.caveats)

    def _report(self, compare: bool) -> Report:
        days = self._curves.observed_days
        subtitle = say(
            "Queries from {first} to {last}. Cluster 0 is the coldest. A sample is one OD and date.",
            first=days[0],
            last=days[-1],
        )
        report = new_report(say("Clusters of presale curves"), subtitle, self.caveats)
        sample = cluster_sample(self._curves, self._study.settings)
        fitted = self._models.clusters.by_day_class if self._models.clusters else {}
        for day_class, rows in day_classes(sample).items():
            if day_class in fitted:
                best = sample[training_rows(sample.curves, rows, self._settings)]
                report.heading(term(f"{day_class} dates"))
                self._describe(report, fitted[day_class], best)
                if compare:
                    self._compare(report, best)
        return report

    def _rows(self, travel_date: date) -> pd.DataFrame:
        """A curve that the files hold only part of is completed by its projection."""
        curves = self._curves
        projected = DateProjection(curves, self._models, travel_date, curves.observed_days[-1])
        cluster, hottest = projected.clusters
        rows = {
            "origin": curves.origins,
            "destination": curves.destinations,
            "travel_date": travel_date,
            "day_class": projected.day_class,
            "cluster": cluster,
            "hot": hottest,
        }
        return pd.DataFrame(rows)[projected.projection.seen + projected.bot_clicks > 0]

    def _describe(self, report: Report, clusters: Clusters, samples: Presales) -> None:
        cluster = clusters.assign(samples.curves)
        profiles = cluster_profiles(samples, cluster, self._geography)
        whole = {name: 0 for name in profiles if name.startswith(("clicks", "km"))}
        report.frame(profiles.drop(columns=["day_class", "curve"]).round(whole))
        seen = ~np.isnan(samples.curves[:, :, 0]).all(axis=0)
        if not seen.all():
            report.note(
                say(
                    "No such date has been seen through its whole presale, so the totals of clicks are rough."
                )
            )
        _plot_curves(report, profiles, seen)
        _plot_embedding(report, clusters, samples, cluster)

    def _compare(self, report: Report, samples: Presales) -> None:
        if len(np.unique(np.nan_to_num(samples.curves), axis=0)) < MIN_TO_COMPARE:
            report.note(say("Methods are not compared on fewer than {n} different curves.", n=MIN_TO_COMPARE))
            return
        report.note(
            say("Means of {n} runs. Only the common space compares methods fairly.", n=RUNS_TO_COMPARE)
        )
        report.frame(
            compare_methods(samples.curves, settings=self._settings, runs=RUNS_TO_COMPARE).reset_index(),
            terms=["method"],
        )


def _plot_curves(report: Report, profiles: pd.DataFrame, seen: np.ndarray) -> None:
    """Only at the leads that were `seen`; the rest of a profile's curve is filler."""
    leads = np.flatnonzero(seen).tolist()
    traces = [
        {
            "name": say("Cluster {n}", n=number),
            "x": leads,
            "y": np.round(curve[seen], 2).tolist(),
            "line": {"color": _colour(number)},
        }
        for number, curve in zip(profiles["cluster"], profiles["curve"], strict=True)
    ]
    axes = {"xaxis": {"autorange": "reversed"}, "yaxis": {"type": "log", "dtick": 1}}
    report.plot(traces, say("Days before travel"), say("Mean clicks a day"), **axes)


def _plot_embedding(report: Report, clusters: Clusters, samples: Presales, cluster: np.ndarray) -> None:
    shown = np.random.default_rng(0).permutation(len(samples))[:MAX_POINTS]
    if len(np.unique(cluster[shown])) < 2:
        return
    embedded, cluster = clusters.embed(samples.curves[shown]), cluster[shown]
    points = PCA(2).fit_transform(embedded).astype(float).round(3)
    traces = [
        {
            "name": say("Cluster {n}", n=number),
            "mode": "markers",
            "marker": {"size": 4, "color": _colour(number)},
            "x": points[cluster == number, 0].tolist(),
            "y": points[cluster == number, 1].tolist(),
        }
        for number in np.unique(cluster).tolist()
    ]
    report.plot(
        traces, say("First principal component of the embedding"), say("Second component"), height=420
    )


def _colour(cluster: int) -> str:
    return COLOURS[cluster % len(COLOURS)]
