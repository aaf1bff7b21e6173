"""The Grafana dashboard's panels, and asking a Prometheus as Grafana would."""

import json
from urllib.parse import urlencode

from tests.deployment.stack import ROOT
from tests.servers import fetch

PANELS = json.loads((ROOT / "infra" / "grafana" / "dashboards" / "railpulse.json").read_text())["panels"]
_SERVICE_ROW = [panel["title"] for panel in PANELS].index("Service")
PASSENGER_PANELS, SERVICE_PANELS = PANELS[1:_SERVICE_ROW], PANELS[_SERVICE_ROW + 1 :]


def ask(address, route, **parameters):
    status, text = fetch(f"http://{address}/api/v1/{route}?{urlencode(parameters)}")
    assert status == 200, text
    return json.loads(text)["data"]


def samples(address, query):
    """Each one's labels and value."""
    found = ask(address, "query", query=query.replace("$__rate_interval", "1m"))["result"]
    return [(one["metric"], float(one["value"][1])) for one in found if one["value"][1] != "NaN"]
