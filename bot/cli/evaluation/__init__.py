"""`threadhand eval`: example conversations, run against the real model and tools in dry-run."""
