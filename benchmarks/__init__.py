"""Measurements of the real process against the loopback fakes. See docs/performance.md."""
