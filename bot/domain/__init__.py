"""Plain values and interfaces, with no I/O."""
