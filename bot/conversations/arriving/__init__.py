"""From a platform's event to the start of a turn: stored, read and admitted."""
