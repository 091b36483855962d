"""Capabilities that plug into the engine. Each is a `Feature`, listed in `registry`."""
