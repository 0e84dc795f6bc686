"""The kinds of model. `kinds.py` describes each one."""
