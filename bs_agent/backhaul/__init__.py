"""The links between stations: delay, loss and cuts."""
