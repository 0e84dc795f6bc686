"""Names of columns and events, as people spell them."""

import re
import unicodedata


def name_key(name: str) -> str:
    """A name without case, spacing or punctuation, for comparing it with others."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


def names_people(column: str) -> bool:
    """Whether a column holds names, which mean something only when they are whole."""
    kinds = (
        "author|autor|auteur|writer|artist|director|actor|cast|narrator|composer|creator|designer"
        "|illustrator|translator|performer|publisher|studio|developer"
    )
    return bool(re.search(rf"(?i)(^|[\W_])({kinds})s?([\W_]?names?|\(s\))?$", column))
