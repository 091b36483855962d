class SetupError(Exception):
    """Something the operator must change. The message names the cause and the fix, and holds no secret."""
