"""`threadhand doctor`."""
