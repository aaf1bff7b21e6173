"""Access logs in unusual layouts mean what their JSON event means."""

from pathlib import Path

import pytest

from streams.core.errors import UserError
from tests.feeds import query
from tests.railway.test_decoder import REQUEST, decode, log_line
from tests.servers import railpulse

EVENT = decode([query("09:00", origin="VNP", destination="AOH")])
PATH, ARGUMENTS = REQUEST.split("?")
BARS = "$time_iso8601|$server_addr|$remote_addr|$status|$request_method ${uri}|$args|$http_user_agent"
BARS_LINE = f"2025-03-12T09:00:00+08:00|192.168.0.9|10.0.0.1|200|GET {PATH}|{ARGUMENTS}|phone"


@pytest.mark.parametrize(
    "end",
    [
        "10.0.0.1",
        "10.0.0.1, 192.168.0.8 0.012",
        '0.012 0.010 "10.0.0.1,192.168.0.8"',
        'rt=0.012 upstream="192.168.0.5:8080" at=09:00:00 xff="10.0.0.1"',
    ],
)
def test_first_bare_address_after_the_usual_fields_is_the_client(end):
    assert decode([log_line("192.168.0.9", end=f' "-" "phone" {end}')]) == EVENT


def test_forwarded_address_may_be_ipv6():
    assert decode([log_line("192.168.0.9", end=' "-" "phone" 2001:db8::7')]) == decode(
        [log_line("2001:db8::7")]
    )


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (BARS, BARS_LINE),
        (
            """log_format main escape=default '$host $http_x_forwarded_for $remote_addr [$time_local] '
                                              '"$request" $status "$http_user_agent" $server_addr';""",
            f'example.org 10.0.0.1, 192.168.0.8 192.168.0.9 [12/Mar/2025:01:00:00 +0000] "GET {REQUEST} HTTP/2.0" '
            '200 "phone" 192.168.0.5',
        ),
        (
            r'LogFormat "%t\t%{X-Forwarded-For}i\t%h\t%m %U%q\t%>s %D \"%{User-Agent}i\"" timed',
            f'[12/Mar/2025:01:00:00 +0000]\t-\t10.0.0.1\tGET {REQUEST}\t200 1200 "phone"',
        ),
        (
            """log_format json escape=json '{"at":"$time_iso8601","ip":"$remote_addr","status":$status,'
                                           '"uri":"$request_uri","ua":"$http_user_agent"}';""",
            f'{{"at":"2025-03-12T09:00:00+08:00","ip":"10.0.0.1","status":200,"uri":"{REQUEST}","ua":"phone"}}',
        ),
        ("$msec $remote_addr $request_uri $http_user_agent", f"1741741200.123 10.0.0.1 {REQUEST} phone"),
    ],
)
def test_servers_own_format_places_each_field(log_format, line):
    assert decode([line.encode(), b"restarted"], mapping={"log_format": log_format}) == [
        *EVENT,
        ("bad_log_line", ""),
    ]


def test_format_without_a_request_is_refused():
    with pytest.raises(UserError, match="no time or no request"):
        decode([query("09:00")], mapping={"log_format": "$time_local $status"})


def test_unknown_layout_is_refused_with_an_option_that_init_keeps():
    Path("access.log").write_text(BARS_LINE)
    assert "--log-format" in railpulse("replay", "access.log", "--out", "out", check=False).stderr
    assert "1 counted" in railpulse("init", "access.log", "--log-format", BARS).stdout
    assert "1 counted" in railpulse("replay", "access.log", "--out", "out").stdout
