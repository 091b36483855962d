"""Conversations from outside the chat: what the HTTP API, the console and the command line share."""
