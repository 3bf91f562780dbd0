"""Importing this loads all that a daemon needs, so that daemons forked afterwards start at once."""

import partwise_clients.cli.main  # noqa: F401
import partwise_daemon.server  # noqa: F401
from partwise_learner.online import model_class

for kind in ("parts", "views"):
    model_class(kind).warm_up()
