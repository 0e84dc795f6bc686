"""Find items by the words of their titles, whatever the case, accents and punctuation."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask, spans

MOST_WORDS = 8
_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}


def folded(texts: pa.Array) -> pa.Array:
    """Plain lower-case words, each with a space on both sides. A `(` stands as a word."""
    texts = pc.utf8_lower(texts)
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_lower(pc.utf8_normalize(pc.replace_substring(texts, "´", ""), "NFKD"))
        texts = pc.replace_substring_regex(texts, r"[\x{300}-\x{36f}‘’ʼ]", "")
        for letter, plain in _LETTERS.items():
            texts = pc.replace_substring(texts, letter, plain)
    texts = pc.replace_substring(pc.replace_substring(texts, "'", ""), "(", " ( ")
    texts = pc.replace_substring_regex(texts, r" ?[^\pL\pM\pN(+# ][^\pL\pM\pN(+#]*|  +", " ")
    return pc.binary_join_element_wise("", pc.utf8_trim_whitespace(texts), "", " ")


def found_in(titles: pa.Array, query: str, limit: int) -> tuple[Array, Array]:
    """Places among `folded` titles: of those that are the query, and of others with all its words.

    A title may go on in brackets, as with a year. Whole words come before parts of words.
    """
    if not query.strip():
        return np.empty(0, int), np.arange(min(limit, len(titles)))
    phrase = folded(pa.array([query]))[0].as_py()
    # The longest word comes first, since it leaves the fewest items for the others.
    words = sorted(set(phrase.split()[:MOST_WORDS]) - {"("}, key=len, reverse=True)
    if not words:
        return np.empty(0, int), np.empty(0, int)
    is_exact = as_mask(pc.or_(pc.equal(titles, phrase), pc.starts_with(titles, f"{phrase}( ")))
    whole, partial = list[int](), list[int]()
    for part in spans(len(titles), 2**13):
        among, places = titles[part], np.arange(part.start, part.stop)
        for space, hits in (("", partial), (" ", whole)):
            for word in words if space or len(partial) < limit else ():
                matches = pc.match_substring(among, space + word + space)
                among, places = among.filter(matches), places[as_mask(matches)]
            hits += places[:limit].tolist() if len(hits) < limit else ()
        if len(whole) >= limit:
            break
    others = np.array(list(dict.fromkeys(whole + partial)), int)
    return np.flatnonzero(is_exact)[:limit], others[~is_exact[others]][:limit]
