"""Threadhand: an agent that a whole team shares in Slack and Discord."""
