"""Operating periods, and the headways to run in them."""
