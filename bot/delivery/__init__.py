"""Getting committed posts onto a platform, once and in order."""
