"""Importing this loads the kernels, so that workers forked afterwards start at once."""

from partwise_learner import Learner

from . import local  # noqa: F401

Learner.warm_up()
