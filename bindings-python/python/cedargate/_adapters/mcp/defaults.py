"""The defaults of a JSON Schema, for a body that gets its arguments as they came."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def filled(value: Any, schema: object, root: object) -> Any:
    """A copy of `value` with the default of each field that it leaves out. `root` is the tool's whole schema."""
    parts = _parts(schema, root, [])
    if isinstance(value, list):
        items = next((part["items"] for part in parts if "items" in part), None)
        return [filled(item, items, root) for item in value] if items else value
    if not isinstance(value, dict):
        return value
    whole = dict(value)
    for key, field in (each for part in parts for each in part.get("properties", {}).items()):
        if key in value:
            whole[key] = filled(whole[key], field, root)
        elif defaults := [part["default"] for part in _parts(field, root, []) if part.get("default") is not None]:
            whole.setdefault(key, defaults[0])
    return whole


def _parts(schema: Any, root: Any, seen: list[int]) -> list[Mapping[str, Any]]:
    """A schema, and those that surely apply with it."""
    if not isinstance(schema, Mapping) or id(schema) in seen:
        return []
    seen.append(id(schema))
    others = list(schema.get("allOf", ()))
    branches = [each for each in schema.get("anyOf", schema.get("oneOf", ())) if each != {"type": "null"}]
    others += branches if len(branches) == 1 else []
    if str(schema.get("$ref")).startswith("#"):
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target.get(step) if isinstance(target, Mapping) else None
        others.append(target)
    return [schema, *(part for other in others for part in _parts(other, root, seen))]
