"""Reading the network, and watching its loads."""
