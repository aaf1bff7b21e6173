"""Station flow, minutes ahead. Only `training` imports torch."""
