"""Where the object is: a running template of oriented edges, and the warp that lays it on an image."""
