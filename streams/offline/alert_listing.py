"""Alerts as reports list them."""

import pandas as pd

from streams.catalog.streams import alert_kinds
from streams.core.language import language_in_use
from streams.domain.alerts.wording import place_name, wording_of
from streams.domain.outputs.report import Report


def kind_title(kind: str) -> str:
    return wording_of(alert_kinds()[kind], language_in_use()).title


def list_alerts(report: Report, alerts: pd.DataFrame) -> None:
    """`alerts` has the columns of alerts.csv."""
    said = alerts.assign(kind=alerts["kind"].map(kind_title), subject=alerts["subject"].map(place_name))
    names = {"start": "from", "end": "until", "severity": "level"}
    report.frame(said.drop(columns="id").rename(columns=names).round(), terms=["level", "measure"])
