"""One file per model API."""
