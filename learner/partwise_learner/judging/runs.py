"""Bad images in a run are a change or a batch of faults, and must not set what is typical."""

_FADING, _RUN = 0.8, 2.0  # their count fades by this much an image, and this much of it is a run


def counted(count: float, is_bad: bool) -> tuple[float, bool]:
    """The fading count of bad images after one more image, and whether that one belongs to a run."""
    count = _FADING * count + is_bad
    return count, is_bad and count > _RUN
