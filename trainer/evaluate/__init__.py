"""Honest offline evaluation, through the ranking code that serves."""
