"""What waits for a person: cards, questions, grants and offers."""
