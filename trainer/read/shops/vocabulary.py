"""What a shop system calls things. Each system's file fills one of these in."""

from dataclasses import dataclass, field
from typing import TypeAlias

# For each role, the names of its column by rank, the best at 0, without case or punctuation.
# Two names of one rank in a file are a doubt. `*title` is any name that ends so.
Names: TypeAlias = dict[str, dict[int, str]]


@dataclass(frozen=True)
class Vocabulary:
    interactions: Names = field(default_factory=dict)
    items: Names = field(default_factory=dict)
    # Whole cells, as regular expressions, by their meaning. `shops/__init__.py` lists the meanings.
    words: dict[str, str] = field(default_factory=dict)
    # A column that has a role only beside another: {(name, the other's name): role}
    paired: dict[tuple[str, str], str] = field(default_factory=dict)
