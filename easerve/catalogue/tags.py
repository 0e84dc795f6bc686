"""Item columns become tags: list entries, categories, words of text, and bands of a number."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easerve.arrays import Array, as_floats, as_mask
from easerve.errors import SettingsError
from easerve.names import name_key, names_people
from easerve.text import mean_words, without_html

NUMBER_BANDS = 10
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# Shop systems' columns that say nothing about the product.
_HOUSEKEEPING = (
    r"(variant|image|seo|google|tax|download|inventory|meta|included|backorders|published)(_|$)"
    r"|(status|in_stock|gift_card|visibility_in_catalog|option\d_name|attribute_\d+_name)$"
    r"|(condition|identifier_exists|adult|veröffentlicht|sichtbarkeit_im_katalog)$"
)
# What a shop keeps to itself. As tags, these would show in which products are listed together.
_INTERNAL = (
    r"(^|_)(supplier|lieferant|fournisseur|wholesale|distributor|dropship|sourcing|procurement"
    r"|purchasing|warehouse|internal|private|confidential|admin|staff|cogs|margin|markup|profit"
    r"|commission|reorder)|(^|_)(cost|bin|buyer)s?(_|$)|(^|_)(created|updated|modified)_by$"
    r"|^vendor_(id|code|sku|no|number|email)|^purchase_(price|note|order)|^(remark|comment)s?$"
)


@dataclass(frozen=True)
class TagColumn:
    name: str
    role: str
    weight: float
    tags: pa.Array  # every distinct tag
    members: sparse.csr_array  # tags × items, binary
    most: int  # a tag on more items than this says little

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The tags that a model learns from: one on too few items links little."""
        sizes = np.diff(self.members.indptr)
        return self.members[(sizes >= (3 if self.role == "text" else 2)) & (sizes <= self.most)]


def tag_columns(items: pa.Table, weights: dict[str, float]) -> list[TagColumn]:
    """Each column has a vocabulary of its own. Numbers and dates need a weight to take part."""
    names = items.column_names[1:]
    for name in weights:
        if name_key(name) not in map(name_key, names):
            raise SettingsError(
                f"--column-weight {name}: the items have no such column. "
                f"They have: {', '.join(names) or 'none'}."
            )
    asked = {name_key(name): weight for name, weight in weights.items()}
    columns = []
    for name in names:
        values = items[name].combine_chunks()
        filled = len(values) - values.null_count
        if not filled:
            continue
        role = (
            "text" if name == "title" and pa.types.is_string(values.type) else _role(name, values)
        )
        is_usual = (
            role not in ("number", "link")
            and not re.match(_HOUSEKEEPING, name)
            and not re.search(_INTERNAL, name)
        )
        if (weight := asked.get(name_key(name), float(is_usual))) > 0:
            most = filled // 4 if role == "text" else filled
            columns.append(TagColumn(name, role, weight, *tags_in(values, role), most))
    return columns


def _role(name: str, values: pa.Array) -> str:
    if pa.types.is_floating(values.type) or pa.types.is_timestamp(values.type):
        return "number"
    is_list = pa.types.is_list(values.type)
    text = (values.flatten() if is_list else values.drop_null()).cast(pa.string())
    if as_mask(pc.match_substring_regex(text[:2000], r"(?i)^(https?:)?//")).mean() > 0.5:
        return "link"
    if is_list:
        return "list"
    if names_people(name):
        return "category"
    unspaced = pc.mean(pc.count_substring_regex(text[:2000], _UNSPACED)).as_py() or 0
    words = mean_words(text) + unspaced / 3
    mostly_distinct = pc.count_distinct(text).as_py() > len(text) / 2
    return "text" if words > 6 or (mostly_distinct and words > 1.5) else "category"


def tags_in(values: pa.Array, role: str) -> tuple[pa.Array, sparse.csr_array]:
    """A column's distinct tags, and the rows that have each."""
    count = len(values)
    if role == "text":
        values = pc.replace_substring_regex(without_html(values), r"https?://\S+", "")
        values = pc.split_pattern_regex(_in_pairs(values), r"[^\pL\pM\pN]+")
    elif role == "number":
        values = _bands(values)
    if pa.types.is_list(values.type):
        tags, owners = values.flatten(), pc.list_parent_indices(values).to_numpy()
    else:
        tags, owners = values, np.arange(count)
    tags = pc.utf8_lower(pc.utf8_normalize(tags.cast(pa.string()), "NFKC"))
    kept = as_mask(pc.not_equal(tags, ""))
    coded = tags.filter(kept).dictionary_encode()
    matrix = sparse.csr_array(
        (
            np.ones(len(coded), np.float32),
            (coded.indices.to_numpy(), owners[kept].astype(np.int32)),
        ),
        shape=(len(coded.dictionary), count),
    )
    matrix.data[:] = 1
    return coded.dictionary, matrix


def _in_pairs(values: pa.Array) -> pa.Array:
    """Where a script has no spaces, each two neighbouring characters stand for a word."""
    marked = pc.match_substring_regex(values, _UNSPACED).fill_null(False)
    if not marked.true_count:
        return values
    texts = pc.utf8_normalize(values.filter(marked), "NFKC")
    texts = pc.replace_substring_regex(texts, f"({_UNSPACED}+)", "\x1f\\1\x1f")
    paired = [
        " ".join(
            part[k : k + 2] if place % 2 else part
            for place, part in enumerate(text.split("\x1f"))
            for k in range(max(1, len(part) - 1) if place % 2 else 1)
        )
        for text in texts.to_pylist()
    ]
    return pc.replace_with_mask(values, marked, pa.array(paired, pa.string()))


def _bands(values: pa.Array) -> pa.Array:
    numbers: Array = as_floats(
        values.cast(pa.int64()) if pa.types.is_temporal(values.type) else values
    )
    edges = np.nanquantile(numbers, np.linspace(0, 1, NUMBER_BANDS + 1)[1:-1])
    below, up_to = (np.searchsorted(edges, numbers, side) for side in ("left", "right"))
    return pa.array(below + up_to, mask=np.isnan(numbers))
