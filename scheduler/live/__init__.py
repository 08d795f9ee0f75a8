"""The running room: its state, store, cameras, API and console."""
