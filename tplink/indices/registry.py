"""The table of index names, and strings such as pic:beta=0.4."""

import dataclasses
from collections.abc import Collection
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError, quote, unknown
from tplink.indices.base import Index
from tplink.indices.tags import AUTO, EVALUATE, TAG_NAMES, Tag
from tplink.indices.weighted import Weighted

IndexClass = TypeVar("IndexClass", bound=type[Index])

# The classes by kind of graph, and then by name.
INDICES: dict[str, dict[str, type[Index]]] = {UNIPARTITE: {}, BIPARTITE: {}, DIRECTED: {}}
POWERS = [1, 0.25, 0]  # of the weights, which `evaluate` and `auto` try


def _tags_of(cls: type[Index]) -> list[Tag]:
    """Return the tags of a class as `Tag` objects, however they were written."""
    given = [cls.tags] if isinstance(cls.tags, str | Tag) else cls.tags
    return [tag if isinstance(tag, Tag) else Tag(tag) for tag in given]


def register(cls: IndexClass) -> IndexClass:
    """Let strings name an index, on the kinds of graph that it suits. Use it as a class decorator.

    Args:
        cls: A subclass of `Index`. Its `name` must be one word in lower case that no other module has
            registered.

    Returns:
        The same class.

    Raises:
        TplinkError: If the name is taken or malformed, or a tag is unknown.
    """
    is_new = all(INDICES[kind].get(cls.name, cls).__module__ == cls.__module__ for kind in cls.kinds)
    if not (is_new and cls.name.isidentifier() and cls.name == cls.name.lower()):
        raise TplinkError(
            f"cannot register {quote(cls.name)}: the name must be new, and one word in lower case"
        )
    for tag in _tags_of(cls):
        if tag.name not in TAG_NAMES:
            raise unknown("tag", str(tag.name), TAG_NAMES)
    for kind in cls.kinds:
        INDICES[kind][cls.name] = cls
    return cls


def _wrong_kind(name: str, kind: str, its_kinds: Collection[str]) -> TplinkError:
    """Return the error for an index that does not suit this kind of graph."""
    if kind == DIRECTED:
        problem = "has no form for a directed graph"
    elif kind == BIPARTITE:
        problem = "has no meaning on a bipartite graph"
    elif BIPARTITE in its_kinds:
        problem = "needs a bipartite graph (--bipartite, bipartite=True)"
    else:
        problem = "needs a directed graph (--directed, directed=True)"
    return TplinkError(f"{name} {problem}. For this one, choose from: {', '.join(INDICES[kind])}")


def _parse_value(annotation: Any, text: str) -> Any:
    """Read a parameter as its annotated type. A union is read as the first of its types that fits."""
    if get_origin(annotation) in (Union, UnionType):
        for option in sorted(get_args(annotation), key=lambda option: option is str):  # any text is a str
            with suppress(ValueError):
                return _parse_value(option, text)
        raise ValueError(text)
    if get_origin(annotation) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(annotation)}
    elif annotation is bool:
        choices = {"true": True, "false": False}
    elif annotation is NoneType:
        choices = {"none": None}
    elif get_origin(annotation) or annotation in (list, tuple, set, dict):
        choices = {}
    else:
        return annotation(text)
    if text.lower() not in choices:
        raise ValueError(text)
    return choices[text.lower()]


def parse_setting(cls: type[Index], text: str) -> tuple[str, Any]:
    """Turn a text such as beta=0.4 into the name and the value of one of an index's parameters."""
    key, _, value = (part.strip() for part in text.partition("="))
    defaults = cls.parameters()
    if not defaults:
        raise TplinkError(f"{cls.name} takes no parameters, but got {quote(text)}")
    if key not in defaults:
        raise unknown(f"{cls.name} parameter", key, defaults)
    try:
        return key, _parse_value(get_type_hints(cls)[key], value)
    except (ArithmeticError, NameError, TypeError, ValueError):
        default = defaults[key]
        is_plain = default is None or isinstance(default, str | int | float)
        advice = f"write {cls.name}:{key}={default}" if is_plain else "set it on an object, in Python"
        raise TplinkError(f"{cls.name}: {key} cannot be {quote(value)}; {advice}") from None


def _default_index(kind: str, ranking: bool) -> str:
    """Return the index that a call uses when it names none."""
    if kind == BIPARTITE:
        return "plp"
    return "pic:beta=0.4" if ranking else "pic"


def resolve_index(index: str | Index | None, kind: str, ranking: bool) -> Index:
    """Return the index that a caller means by a string, an object or None.

    None stands for the default, which depends on the kind of graph and on whether the call is a `ranking`.
    """
    if index is None:
        index = _default_index(kind, ranking)
    if isinstance(index, Index):
        if kind not in index.kinds:
            raise _wrong_kind(index.name, kind, index.kinds)
        return index
    if not isinstance(index, str):
        raise TplinkError(f"expected one index, as a string or an Index object, not {quote(index)}")
    if index.lower().endswith(".tpmodel"):
        raise TplinkError(f"{quote(index)} is a file; read it with tp.load_model, and pass the model")
    name, *texts = (part.strip() for part in index.split(":"))
    if (cls := INDICES[kind].get(name.lower())) is None:
        its_kinds = [other for other, names in INDICES.items() if name.lower() in names]
        raise _wrong_kind(name, kind, its_kinds) if its_kinds else unknown("index", name, INDICES[kind])
    settings = dict(parse_setting(cls, text) for text in texts)
    if len(settings) < len(texts):
        raise TplinkError(f"{quote(index)} sets a parameter twice")
    try:
        return cls(**settings)
    except TypeError as error:  # a parameter that has no default was left out
        raise TplinkError(f"cannot make the index {quote(index)}: {error}") from error


def _at_each_power(index: Index, tag_name: str, graph: Topology) -> list[Index]:
    """Return an index with each power of the weights that is worth trying. Raw weights often hurt."""
    if isinstance(index, Weighted) and WEIGHT in graph.link_attributes and tag_name in (EVALUATE, AUTO):
        return [dataclasses.replace(index, power=power) for power in POWERS]
    return [index]


def tagged(graph: Topology, *tag_names: str) -> list[Index]:
    """Return the registered indices, in each of their settings, that have one of the tags on this graph."""
    found: dict[str, Index] = {}
    for name, cls in INDICES[graph.kind].items():
        for tag in _tags_of(cls):
            if tag.name in tag_names and (tag.only_if is None or tag.only_if(graph)):
                index = resolve_index(f"{name}:{tag.settings}".rstrip(":"), graph.kind, ranking=False)
                found.update({str(each): each for each in _at_each_power(index, tag.name, graph)})
    return list(found.values())
