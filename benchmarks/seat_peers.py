"""Runs in the peers' environment: reads a network programme as JSON, and prints each peer's seats and CPU seconds."""

import json
import os
import sys

import numpy as np
import scipy.optimize  # noqa: F401  # revmng would import it on the clock
from revmng.network import bid_prices
from revpy.lp_solve import solve_network_lp

km, demand, seats, uses = json.load(sys.stdin)


def on_revmng() -> list[float]:
    products = [
        {"fare": fare, "demand": wanted, "uses": dict.fromkeys(np.flatnonzero(row), 1)}
        for fare, wanted, row in zip(km, demand, uses, strict=True)
    ]
    return [one["allocation"] for one in bid_prices(products, dict(enumerate(seats))).allocation]


def on_revpy() -> list[float]:
    return solve_network_lp(np.array([km]), np.array([demand]), seats, np.array(uses))[0][0].tolist()


plans = {}
for name, solve in (("revmng", on_revmng), ("RevPy", on_revpy)):
    started = sum(os.times()[:4])
    plans[name] = solve(), sum(os.times()[:4]) - started
print(json.dumps(plans))
