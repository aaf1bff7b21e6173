"""The page of HTTP routes, from the API's own description."""

from collections.abc import Iterator

from infra.reference_docs.json_schema import fields_table
from infra.reference_docs.markdown import code, table
from streams.web.openapi import description


def page() -> Iterator[str]:
    api = description()
    routes = {
        f"{method.upper()} {path}": route
        for path, methods in api["paths"].items()
        for method, route in methods.items()
    }
    parameters = {
        name: {one["name"]: one["schema"] for one in route["parameters"] if one["name"] != "lang"}
        for name, route in routes.items()
    }
    yield from ("# HTTP API", api["info"]["description"], "## Routes")
    yield table(
        ["Route", "Parameters", "Gives"],
        [(code(name), code(*parameters[name]), route["summary"] or "") for name, route in routes.items()],
    )
    yield "## Parameters"
    for name, taken in parameters.items():
        # A file's route takes the parameters of its view, which has been described.
        new = {"table": taken["table"]} if "table" in taken else {} if "." in name else taken
        if new:
            yield from (f"### `{name}`", fields_table(new, "Parameter"))
    act = api["components"]["schemas"]["ActRequest"]
    yield from ("## Acts", act["description"], fields_table(act["properties"]))
