"""Runs a command where it can reach nothing but the folders that it is given."""
