"""The hosted models: the way of an image into one, checkpoints and recovery."""
