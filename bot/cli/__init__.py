"""The `threadhand` command."""
