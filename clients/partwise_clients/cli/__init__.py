"""The `partwise` command: its subcommands in `commands`, and what they share."""
