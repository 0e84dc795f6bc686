"""From bytes to tables, whatever the columns mean. `sources.py` picks the format."""
