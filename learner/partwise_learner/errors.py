"""Errors that a user can cause. Each message names the cause, and nothing has changed when one is raised."""


class PartwiseError(Exception):
    """The base of every error that Partwise raises on purpose."""


class BadInput(PartwiseError, ValueError):
    """A sample or a request that cannot be used."""


class BadImage(BadInput):
    """A file or an array that is not a usable image."""


class BadSettings(PartwiseError, ValueError):
    """An unknown setting, or a value out of range."""


class BadModel(PartwiseError, ValueError):
    """A stored model that is damaged or too new, or models that do not fit together."""
