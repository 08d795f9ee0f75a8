"""Turns a city's own files into a site. `update.import_files` is the way in."""
