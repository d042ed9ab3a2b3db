"""The cells and the named edges of meshio's meshes. Only reading a file needs meshio itself."""

import contextlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import refuse

# The types whose points meshio keeps in Gmsh's order.
TRIANGLE = re.compile(r"triangle\d*|VTK_LAGRANGE_TRIANGLE")
QUADRILATERAL = re.compile(r"quad\d*")
LINE = re.compile(r"line\d*|VTK_LAGRANGE_CURVE")

# Numbers that Gmsh gives each cell, and that name no boundary.
UNNAMING = ("gmsh:geometrical", "gmsh:bounding_entities")


def cells(mesh: Any) -> list[NDArray[Any] | None]:
    """The triangles and the quadrilaterals."""
    for block in mesh.cells:
        kinds = (TRIANGLE, QUADRILATERAL, LINE)
        if block.type != "vertex" and not any(kind.fullmatch(block.type) for kind in kinds):
            remedy = "give a 2D mesh of triangles and quadrilaterals"
            raise refuse(f"the mesh has cells of the type `{block.type}`", remedy)
    found = []
    for kind in (TRIANGLE, QUADRILATERAL):
        blocks = [block.data for block in mesh.cells if kind.fullmatch(block.type)]
        if len({block.shape[1] for block in blocks}) > 1:
            raise refuse("cells of one shape have several orders", "mesh all with one order")
        found.append(np.concatenate(blocks) if blocks else None)
    return found


def edge_groups(mesh: Any, names: Mapping[int, str]) -> dict[str, NDArray[Any]]:
    """The ends of the line cells in each set. Those in no set go by their number or its name."""
    fields = {name: np.ravel(tag) for name, tag in mesh.field_data.items()}
    physical = {int(tag[0]): name for name, tag in fields.items() if tag[1:].tolist() == [1]}
    names = {**physical, **names}
    labels = {
        key: blocks
        for key, blocks in mesh.cell_data.items()
        if key not in UNNAMING and all(np.all(np.mod(block, 1) == 0) for block in blocks)
    }
    groups: dict[str, list[NDArray[Any]]] = {}
    for index, block in enumerate(mesh.cells):
        if not LINE.fullmatch(block.type):
            continue
        ends, is_free = block.data[:, :2], np.ones(len(block.data), bool)
        for name, members in mesh.cell_sets.items():
            if name not in UNNAMING and members[index] is not None and len(members[index]):
                groups.setdefault(name, []).append(ends[members[index]])
                is_free[members[index]] = False
        if is_free.any() and labels:
            if len(labels) > 1 and "gmsh:physical" not in labels:
                cause = f"any of the cell data {', '.join(labels)} may number the boundaries"
                raise refuse(cause, "delete the others from the mesh's `cell_data`")
            numbers = np.ravel(labels.get("gmsh:physical", next(iter(labels.values())))[index])
            for number in np.unique(numbers[is_free]).astype(int).tolist():
                chosen = ends[is_free & (numbers == number)]
                groups.setdefault(names.get(number, str(number)), []).append(chosen)
    return {name: np.concatenate(parts) for name, parts in groups.items()}


def renamed(groups: Mapping[str, NDArray[Any]], rules: Mapping[str, Any]) -> dict[str, Any]:
    """The `groups`, with those that a rule lists joined under its name, and the other rules."""
    result: dict[str, Any] = dict(groups)
    listed = {
        name: np.ravel(rule).astype(str) for name, rule in rules.items() if not callable(rule)
    }
    for old in (old for olds in listed.values() for old in olds):
        if old not in groups:
            remedy = f"use one of: {', '.join(groups)}" if groups else "choose edges by a function"
            raise refuse(f"the mesh has no edges with the label `{old}`", remedy)
        result.pop(old, None)
    for name, rule in rules.items():
        if name in result:
            raise refuse(f"the mesh already has a boundary `{name}`", "choose another name")
        result[name] = rule if callable(rule) else np.concatenate([groups[o] for o in listed[name]])
    return result


def read(file: Path, contents: bytes) -> tuple[Any, dict[int, str]]:
    """The mesh in a `file`, and the names of its numbered boundaries."""
    if file.suffix.lower() == ".msh" and re.match(rb"\W*\d+\s+\d+\s+\d+[ \t]*[\r\n]", contents):
        return _read_freefem(file, contents), {}
    try:
        import meshio
    except ImportError:
        raise refuse(f"{file} is read by meshio", "pip install meshio h5py") from None
    # meshio prints what it cannot read, and then exits.
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            mesh = meshio.read(file)
    except (Exception, SystemExit) as error:
        cause = f"meshio cannot read {file}: {printed.getvalue().strip() or error}"
        raise refuse(cause, 'see "Other formats" in docs/meshes.md') from error
    markers: dict[int, str] = {}
    number = 0
    if file.suffix.lower() == ".su2":
        # meshio replaces each name by the next number.
        text = contents.decode(errors="replace").replace("\r", "\n")
        for name in re.findall(r"(?m)^\s*MARKER_TAG=[ \t]*(.*?)\s*$", text):
            number = int(name) if name.isdigit() else number + 1
            if markers.setdefault(number, name) != name:
                cause = f"{file}: meshio mixes up the markers `{markers[number]}` and `{name}`"
                raise refuse(cause, "give each marker a name that is no number")
    return mesh, markers


def _read_freefem(file: Path, contents: bytes) -> SimpleNamespace:
    """Three counts, then the points, the triangles and the edges, each with a label."""
    try:
        numbers = np.array(contents.decode("utf-8-sig").split(), float)
        ends = np.cumsum([3, *(numbers[:3].astype(int) * [3, 4, 3])])
        _, points, triangles, edges, rest = np.split(numbers, ends)
        if rest.size or ends[-1] != numbers.size:
            raise ValueError("its counts do not match its length")
    except ValueError as error:
        raise refuse(f"{file} is no 2D FreeFEM mesh: {error}", "save it again") from None
    triangles, edges = triangles.reshape(-1, 4), edges.reshape(-1, 3)
    blocks = {"triangle": triangles[:, :3] - 1, "line": edges[:, :2] - 1}
    return SimpleNamespace(
        points=points.reshape(-1, 3)[:, :2],
        cells=[SimpleNamespace(type=kind, data=data) for kind, data in blocks.items()],
        cell_data={"label": [triangles[:, 3], edges[:, 2]]},
        cell_sets={},
        field_data={},
    )
