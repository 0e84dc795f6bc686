"""Immutable model versions, and a pointer to the current one."""

from easerve.registry.versions import Registry

__all__ = ["Registry"]
