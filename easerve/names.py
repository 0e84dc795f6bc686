"""Names of columns and events, as people spell them."""

import re


def name_key(name: str) -> str:
    """A name without case, spacing or punctuation, for comparing it with others."""
    return re.sub(r"[\W_]+", "", name.casefold())
