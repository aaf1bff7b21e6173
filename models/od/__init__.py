"""The OD matrix as it is now, though trips are known only at their exits, and as it will be."""
