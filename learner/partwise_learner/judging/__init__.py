"""Verdicts on images, and on the model itself."""
