"""The terminal as a platform: one shared channel, with a local person for each tier."""
