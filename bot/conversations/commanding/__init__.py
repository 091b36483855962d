"""What people tell the bot itself to do: chat commands, stop, pause and starting afresh."""
