"""Sessions of the web console."""
