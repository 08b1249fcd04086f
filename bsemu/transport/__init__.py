"""Messages, and the encrypted sockets that carry them."""
