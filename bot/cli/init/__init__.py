"""`threadhand init`."""
