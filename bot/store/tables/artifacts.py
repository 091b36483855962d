"""Files and links that turns produced."""
