"""Answers kept for reuse. A key names the version, so nothing is ever invalidated."""
