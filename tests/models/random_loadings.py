from itertools import pairwise

import numpy as np

from models.network.assignment import Assignment
from models.network.loading import load
from models.network.paths import RouteChoice
from models.network.service import EntryLimit, ExtraTrains, SectionClosure, Service
from models.od.window import OdWindow
from tests.small_network import network_of


def random_network(rng):
    """Lines through random stations. Some are loops, some one-way, and some stations are joined by walks."""
    rows, stations = [], rng.integers(4, 16)
    for line in range(rng.integers(1, 6)):
        calls, one_way = rng.permutation(stations)[: rng.integers(3, 9)].tolist(), rng.random() < 0.2
        calls += calls[:1] * (rng.random() < 0.3)
        rows += [f"S{a},S{b},L{line},{rng.integers(20, 300)},{int(one_way)}" for a, b in pairwise(calls)]
    first, last = rows[0].split(",")[0], rows[-1].split(",")[1]
    rows += [f"{first},{last},walk,200,0"] * (first != last)
    options = {"network": {"train_capacity": int(rng.integers(20, 400))}}
    return network_of(options, links="from,to,line,seconds,one_way\n" + "\n".join(rows))


def random_loading(seed, minutes=900):
    """With random closures, extra trains and limits. Also its trips, whose last row and column are no station."""
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    stations, sections = len(network.stations), len(network.start)

    def spans():
        starts = rng.integers(-20, 150, rng.integers(4)).tolist()
        return [(start, start + int(rng.choice([1, 7, 40, 2000]))) for start in starts]

    # Trains thin out, pause and end at random. By minute 600 none run, so the last have arrived by 900.
    timetabled = rng.choice([0, 6, 12, 30], (len(network.lines), 30), p=[0.1, 0.3, 0.3, 0.3])[network.line]
    timetabled = np.pad(
        timetabled.repeat(20, 1) * rng.choice([1, 1, 1, 0.5], (sections, 1)), ((0, 0), (0, 300))
    )
    service = Service(
        network,
        range(minutes),
        timetabled[:, :minutes],
        [SectionClosure(rng.choice(sections, 2), *span) for span in spans()],
        [ExtraTrains(rng.choice(sections, 1), start, start + 30, 3) for start, _ in spans()],
        [EntryLimit(rng.integers(stations), *span, rng.choice([0, 10, 100])) for span in spans()],
    )
    trips = rng.gamma(0.3, 60, (8, stations + 1, stations + 1)).astype(np.float32)
    window = OdWindow(0, 0, 15, rng.random((100, stations + 1), np.float32), trips)
    assignment = Assignment(network, RouteChoice(*rng.integers(0, 400, 3), rng.integers(900)))
    return load(assignment, window, service, [*network.stations, "Elsewhere"]), trips
