"""Meshes from arrays, from meshio, and from the files that meshio reads."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _meshio, _native
from ._arguments import Array, PathLike, as_numbers
from ._errors import refuse

Indices: TypeAlias = NDArray[np.int64]
# Takes the x and the y of edges' midpoints, and says which edges belong to a boundary.
Chooser: TypeAlias = Callable[[Array, Array], ArrayLike]

# How a Gmsh file starts, plain or packed by gzip, and how a .pyfrm does.
OWN_FORMATS = (b"$", b"\x1f\x8b", b"\x89HDF")


def _indices(rows: ArrayLike, what: str) -> Indices:
    array = as_numbers(rows, what)
    if array.size and (array.ndim != 2 or not np.all(np.isfinite(array) & (array % 1 == 0))):
        raise refuse(f"{what} are not rows of whole numbers", "give a row of indices for each")
    return array.astype(np.int64).reshape(-1, array.shape[-1] if array.size else 2)


def _keys(edges: Indices, count: int) -> Indices:
    """One number for each edge among `count` points, whatever its direction."""
    keys: Indices = edges[:, :2].min(1) * count + edges[:, :2].max(1)
    return keys


def _outline(corners: Sequence[Indices], count: int) -> Indices:
    """The keys of the edges that only one cell has."""
    edges = [np.stack([block, np.roll(block, 1, 1)], -1).reshape(-1, 2) for block in corners]
    keys, uses = np.unique(_keys(np.concatenate(edges), count), return_counts=True)
    return np.compress(uses == 1, keys)


def _encode(points: Array, tris: Indices, quads: Indices, edges: Mapping[str, Indices]) -> bytes:
    """Check a mesh, and return it as a Gmsh file."""
    groups = [(str(name), rows) for name, rows in edges.items()]
    with tempfile.TemporaryDirectory(prefix="solver-") as folder:
        _native.write_mesh(file := Path(folder, "mesh.msh"), points, tris, quads, groups)
        return file.read_bytes()


class Mesh:
    """A mesh in memory, which serves wherever the path of one does.

    Args:
        points: A row of x and y for each point, and optionally one z for all.
        triangles: A row of indices from 0 for each: 3, or 6, 10, … in Gmsh's order if curved.
        quadrilaterals: The same, with 4, 8, 9, 16, … indices.
        boundaries: For each name, either the two ends of each of its edges, or a function. That
            gets the arrays x and y of the midpoints of the outer edges that have no name yet, and
            returns which of them are its own. Edges that are left form the boundary "default".
    """

    def __init__(
        self,
        points: ArrayLike,
        triangles: ArrayLike | None = None,
        quadrilaterals: ArrayLike | None = None,
        *,
        boundaries: Mapping[str, ArrayLike | Chooser] | None = None,
    ) -> None:
        xyz = as_numbers(points, "the points")
        if xyz.ndim != 2 or xyz.shape[1] not in (2, 3) or not np.isfinite(xyz).all():
            cause = f"the points have the shape {xyz.shape}, or are not all finite"
            raise refuse(cause, "give a row of x and y for each")
        xyz = np.ascontiguousarray(np.pad(xyz, [(0, 0), (0, 3 - xyz.shape[1])]))
        given = {"the triangles": triangles, "the quadrilaterals": quadrilaterals}
        tris, quads = (_indices([] if rows is None else rows, what) for what, rows in given.items())
        corners = [block[:, :count] for block, count in ((tris, 3), (quads, 4)) if block.size]
        if not corners:
            raise refuse("the mesh has no cells", "give `triangles`, `quadrilaterals` or both")

        rules = dict(boundaries or {})
        listed = {name: rule for name, rule in rules.items() if not callable(rule)}
        edges = {name: _indices(rows, f"the edges of `{name}`") for name, rows in listed.items()}
        self._name = "mesh.msh"
        # A function might make a wall of a seam between two blocks, so the rest is checked first.
        self._contents = _encode(xyz, tris, quads, edges)
        if len(listed) == len(rules):
            return
        free = _outline(corners, len(xyz))
        for rows in edges.values():
            free = np.setdiff1d(free, _keys(rows, len(xyz)))
        for name, rule in rules.items():
            if callable(rule):
                ends = np.stack(np.divmod(free, len(xyz)), -1)
                x, y, _ = xyz[ends].mean(1).T
                is_chosen = np.broadcast_to(np.asarray(rule(x, y), bool), free.shape)
                if not is_chosen.any():
                    cause = f"`{name}` chooses none of the {len(free)} outer edges that are left"
                    taken = f"; the others belong to {', '.join(edges)}" if edges else ""
                    raise refuse(cause + taken, "check its function, and the order of the names")
                edges[name], free = ends[is_chosen], free[~is_chosen]
        self._contents = _encode(xyz, tris, quads, edges)

    @classmethod
    def from_meshio(
        cls, mesh: Any, boundaries: Mapping[str, int | str | Sequence[int] | Chooser] | None = None
    ) -> "Mesh":
        """Convert a `meshio.Mesh`.

        Its line cells name the boundaries: by their sets, their physical names or their numbers.

        Args:
            boundaries: Other names, such as `{"inlet": 1, "wall": [2, 3]}`, or functions that
                choose among the edges that have no name, as in `Mesh`.
        """
        return cls._from_meshio(mesh, {}, boundaries or {})

    @classmethod
    def _from_meshio(cls, mesh: Any, names: Mapping[int, str], rules: Mapping[str, Any]) -> "Mesh":
        triangles, quadrilaterals = _meshio.cells(mesh)
        groups = _meshio.renamed(_meshio.edge_groups(mesh, names), rules)
        return cls(mesh.points, triangles, quadrilaterals, boundaries=groups)

    @classmethod
    def read(
        cls,
        path: PathLike,
        boundaries: Mapping[str, int | str | Sequence[int] | Chooser] | None = None,
    ) -> "Mesh":
        """Read a mesh of Gmsh, PyFR or FreeFEM, or any that meshio reads, such as SU2 or XDMF.

        `boundaries` is as in `from_meshio`. An SU2 mesh keeps the names of its markers.
        """
        file = Path(path)
        try:
            contents = file.read_bytes()
        except OSError as error:
            raise refuse(f"{file}: {error.strerror}", "check the path") from None
        is_own = file.suffix.lower() in (".msh", ".gz", ".pyfrm")
        if not (is_own and contents.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(OWN_FORMATS)):
            return cls._from_meshio(*_meshio.read(file, contents), boundaries or {})
        if boundaries:
            remedy = "leave them out, or use Mesh.from_meshio(meshio.read(path), boundaries)"
            raise refuse(f"{file} keeps the names of its own boundaries", remedy)
        mesh = cls.__new__(cls)
        mesh._name, mesh._contents = file.name, contents
        return mesh

    def write(self, path: PathLike) -> None:
        """Write the mesh for the command: as Gmsh's .msh, unless it was read from a .pyfrm."""
        suffix = Path(self._name).suffix
        if Path(path).suffix.lower() != suffix.lower():
            raise refuse(f"{path} does not end in {suffix}", "give it that ending")
        Path(path).write_bytes(self._contents)

    @contextmanager
    def _file(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="solver-") as folder:
            # Results would refer to a .pyfrm where it lies. Under another name, they get a copy.
            file = Path(folder, re.sub(r"(?i)\.pyfrm$", ".h5", self._name))
            file.write_bytes(self._contents)
            yield file
