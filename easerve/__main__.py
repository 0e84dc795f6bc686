"""`python -m easerve`."""

import sys
from pathlib import Path

from easerve.cli import main

if __name__ == "__main__":
    # Python puts the working folder first, where the user's own `app/` would shadow ours.
    if sys.path[0] == str(Path.cwd()) != str(Path(__file__).parents[1]):
        del sys.path[0]
    main()
