"""A few small trees that order S's candidates, or a plain rule where there are none."""
