"""The aligned object's fine appearance, place by place; docs/flaws.md has the method."""
