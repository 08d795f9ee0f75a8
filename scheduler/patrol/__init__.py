"""Patrol routes, and the intruder who learns them."""
