"""A read-only web page of a daemon's models. `app` routes, `pages` asks the daemon, `server` serves."""
