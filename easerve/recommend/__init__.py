"""From a request to a page. `pipeline.py` runs the steps in order."""
