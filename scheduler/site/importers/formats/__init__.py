"""Readers that turn each kind of file into a `Source`."""
