"""The `partwise` command: one module a subcommand."""
