"""Columns of prose, as reading and tagging both need them."""

import html

import pyarrow as pa
import pyarrow.compute as pc

_MARKUP = r"(?is)<(script|style)\b.*?</(script|style)>|<!--.*?-->|</?[a-z][^<>]*>|\\n"


def mean_words(values: pa.Array) -> float:
    return (pc.mean(pc.count_substring(values, " ")).as_py() or 0) + 1


def without_html(values: pa.Array) -> pa.Array:
    marked = pc.match_substring_regex(values, r"</?[A-Za-z][^<>]*>|&#?\w+;").fill_null(False)
    if not marked.true_count:
        return values
    bare = pc.replace_substring_regex(values.filter(marked), _MARKUP, " ")
    words = [" ".join(html.unescape(text).split()) for text in bare.to_pylist()]
    return pc.replace_with_mask(values, marked, pa.array(words, pa.string()))
