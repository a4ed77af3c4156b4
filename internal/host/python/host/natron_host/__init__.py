"""Runs the custom modules of a Natron master or minion, one call at a time."""
