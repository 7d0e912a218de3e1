"""Fit and score calibrations."""
