"""Kills the real process, again and again, under a stream of messages and faults."""
