"""Unusual counts, speeds or occupancies, at one sensor or over many."""
