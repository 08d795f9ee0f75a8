"""The HTTP API, which the console uses too."""
