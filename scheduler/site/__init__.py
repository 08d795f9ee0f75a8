"""Roads, cameras and incidents: the validated model, its files and its importers."""
