"""Connections to a master."""
