"""Backends place hosts in this process, in processes of their own or in Ray actors, and drive them."""
