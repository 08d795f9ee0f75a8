"""Fits a rule base to data: P-CMA-ES, finished by least squares, and held near the expert's own."""
