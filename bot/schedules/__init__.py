"""Tasks that start at a set time."""
