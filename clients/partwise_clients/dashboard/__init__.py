"""A read-only web page of a daemon's models. `monitor` listens, `page` shows, `server` serves."""
