"""Figures of a model or a match. Each `draw_` function returns a Matplotlib figure and opens no window."""
