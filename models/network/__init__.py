"""The network, and how trips load it."""
