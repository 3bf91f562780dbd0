"""Matches as a data set for other tools."""
