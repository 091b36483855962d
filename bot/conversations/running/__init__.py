"""A turn, from its slot to its last commit."""
