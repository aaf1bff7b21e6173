"""The linear programme behind advice: whom to hold at the gates, and when to add trains.

Time goes in steps of `LIMIT_MINUTES`. Each watched section is a queue: those who want it and find no place are
refused, and wait on its platform. Holding people at a station takes its share of them off the section a little later.
The cost is the time spent outside. It rises with the length of a station's wait, which shares the waiting out.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # loads a subpackage when it is first used
from scipy.sparse import block_array, csr_array, diags_array, eye_array, kron

from models.network.rows import in_windows
from models.network.service import LIMIT_MINUTES

# Costs are in units of one person held outside for one step.
WAIT_TIERS_MINUTES = np.array([2, 3.5, 6, 10, 17, 30, np.inf])
TIER_COSTS = 1.15 ** np.arange(len(WAIT_TIERS_MINUTES))
REFUSED_COST = 0.05  # so that a platform with room is used before the street
OVERFULL_COST = 25
CHANGE_COST = 1.5  # for each person by whom a step lets in more than the one before; staff need steady limits
TRAIN_COST = 1.0  # times its places: a train must save a trainload one step of waiting
# Those refused are a small difference of large flows, so a platform keeps room for this share more of them.
REFUSED_MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class Programme:
    """Arrays are [station or watched section, step]. Sparse ones act on such arrays, flattened."""

    coming: np.ndarray  # by station: who would pass its gates
    gate_capacity: np.ndarray
    # By section: who wants to ride it, and who of them joins its platform. Each is a sum of the people
    # whom the stations let in, and of others.
    riding: tuple[csr_array, np.ndarray]
    joining: tuple[csr_array, np.ndarray]
    places: np.ndarray
    headway: np.ndarray  # in steps
    refused_before: np.ndarray  # [section]
    most_waiting: np.ndarray
    # For each choice of extra train: the places that it adds, and how far it shortens the queue before a train.
    train_places: csr_array
    train_relief: csr_array
    train_size: np.ndarray
    train_rules: tuple[csr_array, np.ndarray]  # sums of trains, and the most that each may be


@dataclass(frozen=True, eq=False)
class Solution:
    """The best plan, with trains in fractions."""

    held: np.ndarray  # [station, step]: at its end
    let_in: np.ndarray
    trains: np.ndarray
    waiting: np.ndarray  # [section, step]: on its platform just before a train


def solve(given: Programme) -> Solution:
    """There is always a plan: a platform that cannot be kept within its capacity is kept as near as it can be."""
    (stations, steps), sections, tiers = given.coming.shape, len(given.places), len(TIER_COSTS)
    coming, rules, most_trains = given.coming.ravel(), *given.train_rules
    growth = eye_array(steps) - eye_array(steps, k=-1)
    # The variables are: those held, by tier of their wait; those refused; those too many; rises in entries; trains.
    holding = kron(kron(eye_array(stations), growth), np.ones((1, tiers)), "csr")
    refusing, each = kron(eye_array(sections), growth, "csr"), eye_array(sections * steps)
    before = np.pad(given.refused_before[:, None], ((0, 0), (0, steps - 1))).ravel()
    (riding, other_riders), (joining, others_joining) = given.riding, given.joining
    # Before a train, a platform holds those refused and those who came within a headway.
    headway = diags_array(given.headway.ravel())
    held_back, newcomers = -headway @ joining @ holding, headway @ (joining @ coming + others_joining.ravel())
    room, refused_count = given.most_waiting.ravel() - newcomers, 1 + REFUSED_MARGIN
    limited = np.flatnonzero(np.isfinite(given.gate_capacity))
    rise = kron(eye_array(stations), growth.tocsr()[1:], "csr")
    relief, rises = -given.train_relief, -eye_array(rise.shape[0])
    rows = [
        ([holding, None, None, None, None], coming),
        (
            [-holding[limited], None, None, None, None],
            (given.gate_capacity.ravel() - coming)[limited].clip(0),
        ),
        ([-rise @ holding, None, None, rises, None], -rise @ coming),
        (
            [-riding @ holding, -refusing, None, None, -given.train_places],
            (given.places - other_riders).ravel() - riding @ coming - before,
        ),
        # A platform must have room both as a step ends and as it begins.
        ([held_back, refused_count * each, -each, None, relief], room),
        ([held_back, refused_count * (each - refusing), -each, None, relief], room - before),
        ([None, None, None, None, rules], most_trains),
    ]
    # A wait is reckoned at the rate of the station's busiest hour.
    an_hour = min(60 // LIMIT_MINUTES, steps)
    a_minute = in_windows(given.coming, an_hour).max(1) / (an_hour * LIMIT_MINUTES)
    most_held = np.outer(a_minute.clip(1e-3), np.diff(WAIT_TIERS_MINUTES, prepend=0)).repeat(steps, 0).ravel()
    costs = [
        np.tile(TIER_COSTS, stations * steps),
        np.full(sections * steps, REFUSED_COST),
        np.full(sections * steps, OVERFULL_COST),
        np.full(rise.shape[0], CHANGE_COST),
        TRAIN_COST * given.train_size,
    ]
    cost = np.concatenate(costs)
    upper = np.pad(most_held, (0, len(cost) - len(most_held)), constant_values=np.inf)
    best = scipy.optimize.linprog(
        cost,
        block_array([blocks for blocks, _ in rows], format="csr"),
        np.concatenate([most for _, most in rows]),
        bounds=np.column_stack([np.zeros(len(cost)), upper]),
        method="highs",
    ).x
    held, refused, _, _, trains = np.split(best, np.cumsum([len(one) for one in costs[:-1]]))
    most_refused = np.maximum(refused, refused - refusing @ refused + before)
    on_platforms = most_refused + newcomers + held_back @ held - given.train_relief @ trains
    return Solution(
        held.reshape(stations, steps, tiers).sum(2),
        (coming - holding @ held).reshape(stations, steps),
        trains,
        on_platforms.reshape(sections, steps),
    )
