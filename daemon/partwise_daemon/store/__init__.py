"""The state folder: its database, and the journal, ledger and history in it."""
