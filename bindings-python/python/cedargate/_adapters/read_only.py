"""What a catalog keeps of an MCP tool's annotations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def annotated(definition: dict[str, Any], annotations: object) -> dict[str, Any]:
    """The definition with `readOnlyHint`, if the annotations have it. Frameworks keep them as a mapping or a model."""
    for name in ("readOnlyHint", "read_only_hint"):
        hint = annotations.get(name) if isinstance(annotations, Mapping) else getattr(annotations, name, None)
        if isinstance(hint, bool):
            return {**definition, "annotations": {"readOnlyHint": hint}}
    return definition


def at(holder: object, *keys: str) -> object:
    """What nested mappings hold under these keys, or `None`. A tool's metadata may be of any shape."""
    for key in keys:
        holder = holder.get(key) if isinstance(holder, Mapping) else None
    return holder
