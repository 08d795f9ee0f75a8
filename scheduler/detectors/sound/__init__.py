"""Unusual events in recordings."""
