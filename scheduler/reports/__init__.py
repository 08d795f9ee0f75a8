"""Writes a plan as HTML, CSV, JSON, GeoJSON and GPX."""
