"""The script that puts a shelf on any page."""
