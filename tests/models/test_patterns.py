import numpy as np
import pytest

from models.network.patterns import stopping_patterns
from tests.small_network import network_of


@pytest.mark.parametrize(
    ("tables", "wanted"),
    [
        ({"links": "from,to\nB,C\nA,B\nC,D\n"}, ["ABCD"]),
        ({"links": "from,to\nA,B\nB,C\nC,A\n"}, ["ABCA"]),
        ({"links": "from,to,one_way\nA,B,yes\nB,C,yes\nC,A,yes\n"}, ["ABCA"]),
        ({"links": "from,to,one_way\nA,B,\nB,C,yes\nC,D,yes\nD,B,yes\n"}, ["ABCDB", "BA"]),
        ({"stops": "line,station,branch\nL,A,\nL,B,\nL,C,\nL,D,\nL,B,x\nL,E,x\n"}, ["ABCD", "BE"]),
    ],
)
def test_each_section_of_a_line_is_run_through_once(tables, wanted):
    network = network_of(**tables)
    patterns = stopping_patterns(network, 0)
    assert ["".join(network.stations[at] for at in one.stations(network)) for one in patterns] == wanted
    assert sorted(np.concatenate([way for one in patterns for way in one])) == list(range(len(network.start)))
