"""The execution modules that custom grains import."""
