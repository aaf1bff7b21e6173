"""Where alerts are sent."""

from streams.config.base import Section


class Delivery(Section):
    pass
