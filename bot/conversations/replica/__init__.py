"""What the engine does in addition when it is one of several. None of this is loaded on SQLite."""
