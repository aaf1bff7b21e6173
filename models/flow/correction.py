"""The forecast that needs no training: the profile corrected by today so far."""

import numpy as np

from models.flow.series import FEW_PEOPLE, P90_SIGMAS, Floats, Ints, log_ratio, noise
from models.flow.today import DaySoFar

BURST_MINUTES, SHORT_MINUTES, LONG_MINUTES = 10, 30, 180
BURST_FADES_IN_MINUTES, LEVEL_FADES_IN_MINUTES = 90, 480
ABNORMAL_LOG_RATIOS = (0.35, 0.6)
MIN_FLOW = 30


def corrected_profile(
    today: DaySoFar, usual: Floats, leads: Ints, step_minutes: int
) -> tuple[Floats, Floats]:
    """The median and the band's half-width for targets whose usual flow is `usual`.

    Today departs from usual by a level, on which the last half hour and the last three hours agree, and by
    a burst on top of it. Each counts as far as it stands out from noise, and fades with the horizon.
    """

    def departure(minutes: int) -> tuple[Floats, Floats, Floats]:
        steps = -(-minutes // step_minutes)
        actual, expected = today.latest(steps)
        chance = today.profile.dispersion * noise(expected) / (expected + FEW_PEOPLE)
        return log_ratio(actual, expected), chance, expected / steps

    latest, latest_chance, usual_now = departure(BURST_MINUTES)
    short, long = departure(SHORT_MINUTES)[0], departure(LONG_MINUTES)
    level = np.clip(_shrunk(long[0], long[1]), np.minimum(short, 0), np.maximum(short, 0))
    burst = _shrunk(latest - level, 3 * latest_chance)

    minutes = (today.horizon_steps(leads) - 0.5) * step_minutes
    lasting, passing = np.exp(-minutes / LEVEL_FADES_IN_MINUTES), np.exp(-minutes / BURST_FADES_IN_MINUTES)
    change = level * lasting + burst * passing
    # Three times the usual trickle at dawn does not mean three times the morning peak.
    reach = np.minimum(1, np.sqrt((usual_now + FEW_PEOPLE) / (usual + FEW_PEOPLE)))
    shift = (usual + np.minimum(usual, FEW_PEOPLE)) * np.expm1(change) * reach
    median = np.maximum(usual + shift, 0)
    return median, P90_SIGMAS * np.hypot(today.profile.dispersion * noise(median), 0.4 * shift)


def abnormality(today: DaySoFar, step_minutes: int) -> float:
    """From 0 to 1 as the typical station's last three hours go from near usual to nothing like it."""
    actual, usual = today.latest(-(-LONG_MINUTES // step_minutes))
    departures = log_ratio(actual, usual)[usual > MIN_FLOW]
    return (
        float(np.interp(abs(np.median(departures)), ABNORMAL_LOG_RATIOS, (0, 1))) if departures.size else 0.0
    )


def _shrunk(departure: Floats, chance: Floats) -> Floats:
    return departure**3 / (departure**2 + chance**2)
