"""Where the network is described, and how its loads are judged."""

from streams.config.base import Section


class NetworkFiles(Section):
    pass


class Loads(Section):
    pass
