"""Tools, and the one door that every call passes."""
