"""How the day is cut into operating periods, and how often trains should run in each."""

from streams.config.base import Section


class Periods(Section):
    pass


class Headways(Section):
    pass
