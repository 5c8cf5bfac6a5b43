"""The table of index names, and strings such as pic:beta=0.4."""

from typing import Any, TypeVar, get_type_hints

from tplink.errors import TplinkError, quote, unknown
from tplink.indices.base import Index

IndexClass = TypeVar("IndexClass", bound=type[Index])

INDICES: dict[str, type[Index]] = {}


def register(cls: IndexClass) -> IndexClass:
    """A class decorator that lets strings name an index."""
    taken = INDICES.get(cls.name, cls)
    if not (cls.name.isidentifier() and cls.name == cls.name.lower()) or taken.__module__ != cls.__module__:
        raise TplinkError(
            f"cannot register {quote(cls.name)}: the name must be new, and one word in lower case"
        )
    INDICES[cls.name] = cls
    return cls


def _setting(cls: type[Index], text: str) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in text.partition("="))
    defaults = cls.parameters()
    if not defaults:
        raise TplinkError(f"{cls.name} takes no parameters, but got {quote(text)}")
    if key not in defaults:
        raise unknown(f"{cls.name} parameter", key, defaults)
    kind = get_type_hints(cls)[key]
    try:
        return key, {"true": True, "false": False}[value.lower()] if kind is bool else kind(value)
    except (KeyError, ValueError):
        raise TplinkError(
            f"{cls.name}: {key} cannot be {quote(value)}; write {cls.name}:{key}={defaults[key]}"
        ) from None


def resolve_index(index: str | Index) -> Index:
    if isinstance(index, Index):
        return index
    if not isinstance(index, str):
        raise TplinkError(f"expected one index, as a string or an Index object, not {quote(index)}")
    name, *texts = (part.strip() for part in index.split(":"))
    if name.lower() not in INDICES:
        raise unknown("index", name, INDICES)
    cls = INDICES[name.lower()]
    settings = dict(_setting(cls, text) for text in texts)
    if len(settings) < len(texts):
        raise TplinkError(f"{quote(index)} sets a parameter twice")
    return cls(**settings)
