"""The client, the feeders, the dashboard and the `partwise` command."""
