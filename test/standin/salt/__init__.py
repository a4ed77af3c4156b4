"""A stand-in for an installed Salt, written for Natron's tests. It has only what the host and those tests need."""
