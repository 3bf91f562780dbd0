"""What a daemon and its clients share: messages, errors, limits, endpoints and keys."""
