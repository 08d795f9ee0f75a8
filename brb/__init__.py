"""Belief rule bases: load, score, explain and tune them."""
