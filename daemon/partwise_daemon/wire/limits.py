"""What the daemon accepts. docs/daemon.md lists these."""

MAX_HEADER_BYTES = 64 * 2**10
MAX_PART_BYTES = 4 * 2**20  # one part of a message; the largest frame has 3 MB
MAX_SOURCE_SIDE = 2**20
MAX_NAME_LENGTH = 64  # of a model or a key
MAX_TEXT_LENGTH = 4096  # of a source, label, sender or feed name

MAX_MODELS = 256
MAX_FEEDS = 100_000
MAX_FINGERPRINTS = 10_000_000  # a model's; each takes 8 bytes of memory, of the state and of an export
MAX_CLIENTS = 100_000
CLIENT_IDLE_SECONDS = 30 * 86_400

MAX_PAGE = 200  # odd verdicts in a reply
MAX_SPANS = 2000

WINDOW = 64  # requests that a client may have in flight
MAX_QUEUED_BYTES = 256 * 2**20
MAX_UNREAD_BYTES = 16 * 2**20  # of large replies, to one peer
