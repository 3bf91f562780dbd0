"""How the aligned object looks, and how far an image departs from that."""
