"""Recognising 3-D objects from stored views (Edelman, 1993)."""
