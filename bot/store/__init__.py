"""Tables, and plain functions over a SQLAlchemy Core connection."""
