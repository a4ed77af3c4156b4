"""The part of Salt's Python interface that custom modules use most, as Natron provides it."""
