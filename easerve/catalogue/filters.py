"""Filters over item fields, parsed into masks. Their text never reaches `eval` or SQL."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lark import Lark, Token, Tree, UnexpectedInput

from easerve.arrays import Array
from easerve.catalogue.fields import kind_of
from easerve.clock import seconds_of
from easerve.errors import RequestError

MOST_DEPTH = 20
_GRAMMAR = r"""
?any: all (_OR all)*
?all: term (_AND term)*
?term: _NOT term -> negated
     | "(" any ")"
     | NAME OPERATOR _value -> compared
     | NAME _IN _values -> among
     | NAME _NOT _IN _values -> outside
_values: "(" _value ("," _value)* ")" | "[" _value ("," _value)* "]"
_value: TEXT | NUMBER | WORD | NOW

_OR.2: /or\b/i
_AND.2: /and\b/i
_NOT.2: /not\b/i
_IN.2: /in\b/i
NAME: /\w+/
OPERATOR: /<=|>=|!=|==?|<|>/
TEXT: /'([^']|'')*'|"([^"]|"")*"/
NUMBER: /-?[0-9]+(\.[0-9]+)?/
WORD: /(true|false|null)\b/i
NOW: /now(\s*[-+]\s*[0-9]{1,5}\s*[hdw])?\b/i
%ignore /\s+/
"""
_COMPARED = re.compile(r"""(?i)'[^']*'|"[^"]*"|\b(\w++)\s*+(?:[<>=!]|(?:not\s*)?in\b)""")
_ORDERINGS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_UNIT_SECONDS = {"h": 3600, "d": 86400, "w": 604800}
_WAYS_TO_WRITE = {
    "text": "text in quotes",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date such as '2026-05-01', or now - 30d",
}

Columns = Callable[[str], pa.Array]


def mask_of(text: str, column: Columns, now: float) -> Array:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        at_end = getattr(error, "token", None) == ""
        place = "ends too soon" if at_end else f"cannot be read from character {error.column}"
        raise RequestError(
            "invalid_filter",
            f"The filter {place}. Write it like: brand = 'Alder' and price < 50",
        ) from None
    return _evaluate(tree, column, now, MOST_DEPTH)


def compared_names(text: str) -> list[str]:
    """The field of each comparison, found far more quickly than by parsing."""
    return [name for name in _COMPARED.findall(text) if name]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr")


def _evaluate(tree: Tree[Any], column: Columns, now: float, depth: int) -> Array:
    if depth == 0:
        raise RequestError("invalid_filter", f"A filter can be nested at most {MOST_DEPTH} deep.")
    if tree.data in ("any", "all", "negated"):
        masks = [_evaluate(child, column, now, depth - 1) for child in tree.children]
        if tree.data == "negated":
            return ~masks[0]
        return (np.logical_or if tree.data == "any" else np.logical_and).reduce(masks)
    name, *tokens = cast(list[Token], tree.children)
    operator = tokens.pop(0) if tree.data == "compared" else "=" if tree.data == "among" else "!="
    values = column(str(name))
    wanted = [_value(token, str(name), values.type, now) for token in tokens]
    mask = _matches(values, str(operator), wanted)
    return ~mask if operator == "!=" else mask


def _matches(values: pa.Array, operator: str, wanted: list[Any]) -> Array:
    """A list matches if any of its entries does. A missing value matches only `null`."""
    if pa.types.is_list(values.type):
        mask = np.zeros(len(values), bool)
        owners = pc.list_parent_indices(values).to_numpy()
        mask[owners[_matches(values.flatten(), operator, wanted)]] = True
        return mask | (values.is_null().to_numpy(zero_copy_only=False) & (None in wanted))
    given = pa.array(wanted, values.type)
    compare = _ORDERINGS.get(operator)
    found = compare(values, given[0]) if compare else pc.is_in(values, given)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _value(token: Token, name: str, column_type: pa.DataType, now: float) -> Any:
    kind, word = kind_of(column_type).replace("list", "text"), token.lower()
    text = token[1:-1].replace(token[0] * 2, token[0]) if token.type == "TEXT" else str(token)
    match kind, token.type:
        case _, "WORD" if word == "null":
            return None
        case "boolean", "WORD":
            return word == "true"
        case "text", "TEXT" | "NUMBER":
            return text
        case "number", "NUMBER" | "TEXT" if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
            return float(text)
        case "date", "NOW":
            shift = re.sub(r"now|\s", "", word)
            return int(now + (int(shift[:-1]) * _UNIT_SECONDS[shift[-1]] if shift else 0))
        case "date", "TEXT":
            try:
                return int(seconds_of(datetime.fromisoformat(text)))
            except ValueError:
                pass
    raise RequestError(
        "invalid_filter", f"Compare {name} with {_WAYS_TO_WRITE[kind]}, not {token}."
    )
