"""PixelMaps of a model or a match. Each function returns a Matplotlib figure and opens no window."""
