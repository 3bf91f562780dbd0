"""The ways in and out: requests, the published stream, the imagezmq door, and who may use them."""
