"""The state folder: its database with the journal, ledger, fingerprints and history; and the record's."""
