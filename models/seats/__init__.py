"""Sharing trains' seats among ODs."""
