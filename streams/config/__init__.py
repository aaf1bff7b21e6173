"""The settings, a module for each group of sections."""

from streams.config.settings import Settings, load_settings

__all__ = ["Settings", "load_settings"]
