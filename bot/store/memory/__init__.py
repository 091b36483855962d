"""Saved entries and passages of past conversations, in one table under one full-text index."""
