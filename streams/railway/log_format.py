"""The pattern of an access log's lines, from nginx's `log_format` or Apache's `LogFormat`."""

import re
from functools import lru_cache

from streams.core.errors import UserError

_QUOTED = r'(?:[^"\\]|\\.)*'
USUAL_LINE = (
    r"^\s*(?:[^ ,\[]+ )??"  # Apache's virtual host
    r"(?P<peer>[^ \[]+(?:, [^ \[]+)*) \S+ (?P<user>\S+) \[(?P<time>[^\]]+)\] "
    rf'"(?P<request>{_QUOTED})" (?P<status>\d{{3}}) \S+'
    rf'(?: "{_QUOTED}" "(?P<agent>{_QUOTED})")?(?P<forwarded>.*)'
)

# The servers' variables for each field that is read, the best first.
_VARIABLES = {
    "time": "$time_iso8601 $time_local $msec %t %{sec}t %{msec}t",
    "request": "$request $request_uri $uri %r %U",
    "query": "$args $query_string %q",
    "forwarded": "$http_cf_connecting_ip $http_true_client_ip $http_x_forwarded_for $proxy_add_x_forwarded_for "
    "$http_x_real_ip $proxy_protocol_addr %{x-forwarded-for}i %{x-real-ip}i",
    "peer": "$remote_addr %a %h",
    "user": "$remote_user %u",
    "status": "$status %>s %s",
    "agent": "$http_user_agent %{user-agent}i",
}
_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\}|%[<>]?(?:\{[^}]*\})?[a-zA-Z])")
_DIRECTIVE = re.compile(r"\s*(?:log_format\s+\S+(?:\s+escape=\w+)?|LogFormat)\s(.*)", re.DOTALL)
_STRING = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")


@lru_cache(maxsize=8)
def pattern_of(log_format: str) -> str:
    """Takes the whole directive, or just its format."""
    if directive := _DIRECTIVE.fullmatch(log_format):
        log_format = "".join(map("".join, _STRING.findall(directive[1])))
    pieces = _VARIABLE.split(log_format.replace('\\"', '"').replace("\\t", "\t").strip())
    variables = [
        re.sub(r"^\$\{(.*)\}|\{.*\}", lambda at: f"${at[1]}" if at[1] else at[0].lower(), one)
        for one in pieces[1::2]
    ]
    fields = {}
    for field, names in _VARIABLES.items():
        for name in [name for name in names.split() if name in variables][:1]:
            fields[field] = variables.index(name)
    if "time" not in fields or "request" not in fields:
        raise UserError(
            "The log format has no time or no request. Give the server's whole log_format or LogFormat line."
        )
    if variables[fields["request"]] not in ("$uri", "%U"):  # the others hold the query
        fields.pop("query", None)
    named = {at: field for field, at in fields.items()}
    pattern = r"^\s*" + re.escape(pieces[0])
    for at, (variable, after) in enumerate(zip(variables, pieces[2::2], strict=True)):
        value = f"(?P<{named[at]}>{_value(variable, after)})" if at in named else _value(variable, after)
        around = {"%t": r"\[{}\]", "%q": r"\??{}"}.get(variable, "{}")
        pattern += around.format(value) + re.escape(after).replace("\\\t", "\t")
    return pattern + r"\s*$"


def _value(variable: str, after: str) -> str:
    if variable in ("$time_local", "%t"):
        return r"\S+ [+-]\d{4}"
    if variable in ("$uri", "%U"):
        return r"[^?\s]*"
    if after.startswith('"'):
        return _QUOTED
    return (
        r"\S*(?:, \S+)*" if after.startswith(" ") and not re.search("request$|%r|agent", variable) else ".*?"
    )
