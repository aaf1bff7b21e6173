"""A day's trips, loaded on trains under the events, closures, extra trains and entry limits in the settings."""
