"""Python's values as the solver reads them: as TOML, as flags, and as arrays."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import refuse

PathLike: TypeAlias = str | os.PathLike[str]
Array: TypeAlias = NDArray[np.float64]
Table: TypeAlias = dict[str, NDArray[Any]]

_JSON = json.JSONEncoder(ensure_ascii=False)


def _quoted(text: str) -> str:
    # TOML's basic strings are JSON's, except that DEL must be escaped too.
    return _JSON.encode(text).replace("\x7f", "\\u007f")


def to_toml(value: object, key: str) -> str:
    """`value` as it stands to the right of `=`. Only an error names the `key`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str | os.PathLike):
        return _quoted(os.fspath(value))
    if isinstance(value, Mapping):
        pairs = (f"{_quoted(str(name))} = {to_toml(item, key)}" for name, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(to_toml(item, key) for item in value) + "]"
    raise refuse(f"`{key}` is {value!r}", "give a number, a string, a bool, a list or a dict")


def leaves(table: Mapping[str, Any], *path: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of each value in nested dicts, and its line of TOML."""
    for name, value in table.items():
        keys = (*path, str(name))
        if isinstance(value, Mapping) and value:
            yield from leaves(value, *keys)
        else:
            yield keys, f"{'.'.join(map(_quoted, keys))} = {to_toml(value, '.'.join(keys))}\n"


def flags(**values: object) -> list[str]:
    """The flags with these names. True gives one without a value, and None or False none."""
    words = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, list | tuple | range | np.ndarray):
            words.append(f"{flag}={','.join(map(str, np.ravel(value)))}")
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return words


def as_numbers(values: ArrayLike, what: str) -> Array:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise refuse(
            f"{what} are no array of numbers: {error}", "give a list or a NumPy array"
        ) from None


def as_points(points: ArrayLike) -> Array:
    """An array whose last axis is x and y, or a table that has those columns."""
    table: Any = points
    if {"x", "y"} <= set(table.keys() if hasattr(table, "keys") else ()):
        points = np.stack([table["x"], table["y"]], -1)
    array = as_numbers(points, "the points")
    if array.shape[-1:] != (2,):
        cause = f"the points have the shape {array.shape}"
        raise refuse(cause, "give x and y along the last axis, as np.stack([x, y], -1) does")
    return array


def as_rows(points: Array) -> Array:
    return np.ascontiguousarray(points.reshape(-1, 2))


def as_table(points: Array, names: list[str], rows: Array) -> Table:
    """The `points` and the `rows` of values there, by name, and in the shape of the points."""
    columns = [*as_rows(points).T, *rows.T]
    shaped = (column.copy().reshape(points.shape[:-1]) for column in columns)
    return dict(zip(["x", "y", *names], shaped, strict=True))
