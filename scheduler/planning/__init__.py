"""Joins cameras and patrols into a checked plan."""
