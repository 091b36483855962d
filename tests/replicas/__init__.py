"""Several engines on one PostgreSQL database."""
