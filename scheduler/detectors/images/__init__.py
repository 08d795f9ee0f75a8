"""Unusual parts of frames."""
