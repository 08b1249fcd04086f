"""The host, which runs stations: its event loop, its partition of the network, its mailbox, state and trace."""
