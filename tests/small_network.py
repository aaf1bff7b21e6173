"""Small networks, written as an operator would write them."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from models.network.assignment import Assignment
from models.network.loading import load
from models.network.service import SectionClosure
from models.od.window import OdWindow
from streams.core.config import load_settings
from streams.core.local_time import LocalTime
from streams.ingest.network.reading import load_network
from streams.metro.loads.service import ServiceBuilder

# Red runs A-B-C-D. Blue runs E-B-F-D, and is as quick from B to D.
LINKS = """from,to,line,seconds
A,B,Red,120
B,C,Red,120
C,D,Red,240
E,B,Blue,60
B,F,Blue,180
F,D,Blue,180
"""
EVERY_4_MINUTES = "start,end,headway_s\n06:00,23:00,240\n"
EIGHT = LocalTime(load_settings().time).minute_of(datetime(2025, 3, 12, 8))


def written(folder="network", **tables):
    Path(folder).mkdir(exist_ok=True)
    for name, text in tables.items():
        Path(folder, f"{name}.csv").write_text(text)
    return Path(folder)


def network_of(options=None, **tables):
    return load_network(load_settings(None, options or {}), written(**tables))


def window_of(stations, trips, now=EIGHT):
    """From 06:00 to 09:15. `trips` maps (origin, destination, minutes after 08:00) to people."""
    entries = np.zeros((195, len(stations)), np.float32)
    matrix = np.zeros((13, len(stations), len(stations)), np.float32)
    for (origin, destination, minute), people in trips.items():
        entries[120 + minute, stations.index(origin)] += people
        matrix[(120 + minute) // 15, stations.index(origin), stations.index(destination)] += people
    return OdWindow(EIGHT - 120, now, 15, entries, matrix)


def steady(origin, destination, people, minutes=range(-60, 60)):
    return {(origin, destination, minute): people for minute in minutes}


def loading_of(network, trips, choice=None, stations=None, **changes):
    """From 06:00 to 14:00, so 08:00 is column 120. `changes` are to the service."""
    service, _ = ServiceBuilder(load_settings(), network).service(range(EIGHT - 120, EIGHT + 360))
    window = window_of(stations or network.stations, trips)
    return load(Assignment(network, choice), window, replace(service, **changes), stations)


def closing(network, first, last, start=-120, end=360):
    ends = network.numbers_of([first, last])
    tracks = [network.track(*ends, line) for line in range(len(network.lines))]
    return SectionClosure(min(filter(len, tracks), key=len), EIGHT + start, EIGHT + end)


def named(names, rows):
    """Each row's total, leaving out the empty ones."""
    totals = {}
    for name, row in zip(names, rows, strict=True):
        totals[name] = totals.get(name, 0) + float(np.sum(row))
    return {name: round(total, 3) for name, total in totals.items() if total > 1e-4}
