"""Every command, route and refit, on a small input, a usual one, and one ten times that."""
