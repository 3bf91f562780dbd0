"""The Partwise daemon: protocol, server loop, store, access control and metrics."""
