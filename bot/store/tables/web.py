"""Tokens, webhooks and what the HTTP channel has posted."""
