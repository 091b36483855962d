"""What replicas share about each other."""
