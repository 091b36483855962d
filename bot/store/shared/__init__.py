"""Transactions that only replicas run, and so only PostgreSQL."""
