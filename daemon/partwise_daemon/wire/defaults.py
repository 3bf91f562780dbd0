"""Where a daemon and its clients meet unless told otherwise. Imports nothing, so that --help is quick."""

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5570"
DEFAULT_MODEL = "default"
DEFAULT_RECORD_MB = 256
