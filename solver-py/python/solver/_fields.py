"""Snapshots, averages and modes: their samples and their figures."""

import operator
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import PathLike, Table, as_numbers, as_points, as_rows, as_table, flags
from ._errors import refuse
from ._mesh import Mesh

if TYPE_CHECKING:
    from matplotlib.tri import Triangulation

NOTEBOOK_WIDTH = 900


def _count(number: int) -> int:
    if operator.index(number) < 1:
        raise refuse(f"{number} is no number of points", "give at least 1")
    return number


class Figure:
    """A picture of a field, which a notebook shows."""

    def __init__(self, native: _native.Figure) -> None:
        self._native = native

    @property
    def levels(self) -> list[float]:
        """The values of the contour lines."""
        return self._native.levels()

    def save(self, path: PathLike) -> None:
        """Write a .png or an .svg file."""
        self._native.save(Path(path))

    def _repr_png_(self) -> bytes:
        return self._native.png()


class Fields:
    """The fields of a snapshot, an average or a mode, as `open` and results give them.

    Samples come as a dict of NumPy arrays: "x", "y", and each of `names`. They are evaluated from
    the solver's own polynomials, and are NaN outside the fluid.
    """

    def __init__(self, native: _native.Fields) -> None:
        self._native = native

    @property
    def names(self) -> list[str]:
        """The stored fields, and then "speed" and "vorticity" if there is a velocity."""
        return self._native.names()

    @property
    def time(self) -> float | None:
        """The time, or None for a steady flow."""
        return self._native.time()

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The least and the greatest x, and the same of y."""
        return self._native.extent()

    def sample(self, points: ArrayLike) -> Table:
        """Sample at `points`, whose last axis is x and y. The results have the other axes.

        A dict or a data frame with the columns "x" and "y" serves too.
        """
        array = as_points(points)
        return as_table(array, self.names, self._native.sample(as_rows(array)))

    def line(self, start: ArrayLike, end: ArrayLike, count: int = 201) -> Table:
        """Sample at `count` points from `start` to `end`. "s" is the distance along the line."""
        ends = [as_points(point).ravel().tolist() for point in (start, end)]
        points, distances = _native.line_points(ends, _count(count))
        return {"s": distances, **self.sample(points)}

    def grid(self, view: ArrayLike = "all", count: int | tuple[int, int] = 201) -> Table:
        """Sample on a grid. The results have a row for each y, as matplotlib takes them.

        Args:
            view: (x0, x1, y0, y1). "all" is the `extent`.
            count: The number of points along each side, or along x and along y.
        """
        box = as_numbers(
            self.extent if str(view) == "all" else view, "the ends of the view"
        ).ravel()
        if box.shape != (4,) or not (box[0] <= box[1] and box[2] <= box[3]):
            raise refuse(f"the view is {view!r}", "give (x0, x1, y0, y1), each pair ascending")
        columns, rows = map(_count, np.broadcast_to(count, 2).tolist())
        points = _native.grid_points(box.tolist(), (columns, rows))
        return self.sample(points.reshape(rows, columns, 2))

    def triangulation(self, divisions: int | None = None) -> tuple["Triangulation", Table]:
        """A triangulation for matplotlib, and the fields at its points.

            triangles, values = fields.triangulation()
            plt.tricontourf(triangles, values["u"])

        Each side of an element is cut into `divisions` parts: by default, as many as its order.
        Where elements meet, a point has the mean of their values.
        """
        from matplotlib.tri import Triangulation

        count = None if divisions is None else _count(divisions)
        points, triangles, rows = self._native.triangulate(count)
        values = as_table(points, self.names, rows)
        return Triangulation(values["x"], values["y"], triangles), values

    def plot(
        self,
        field: str | None = None,
        *,
        view: Sequence[float] | Literal["all", "fit"] | None = None,
        range: Sequence[float] | None = None,
        colour_map: str | None = None,
        contours: int | None = None,
        levels: ArrayLike | None = None,
        edges: bool = False,
        title: str | None = None,
        label: str | None = None,
        axis_labels: Sequence[str] | None = None,
        width: int | None = None,
        text_size: float | None = None,
    ) -> Figure:
        """Draw a figure, as `solver plot` does with the flags of these names.

        Args:
            field: One of `names`, "streamlines", "mesh" or "resolution". The default is the
                vorticity.
            view: (x0, x1, y0, y1), "all", or "fit" for where the field stands out.
            range: The two ends of the colour bar.
            colour_map: Such as "viridis" or "RdBu_r". "none" draws lines alone.
            contours: Draw at most this many contour lines, at round values.
            levels: Draw contour lines at these values.
            edges: Draw the edges of the elements.
            title: The title. "" leaves it out.
            label: The label of the colour bar.
            axis_labels: Those of x and y, such as ("x/D", "y/D").
            width: The width in pixels.
            text_size: The factor on text and lines. 2 suits one column of a journal.
        """
        if isinstance(levels, int):
            # As in matplotlib.
            contours, levels = levels, None
        words = flags(field=field, view=view, range=range, colour_map=colour_map, edges=edges)
        words += flags(contours=contours, levels=levels, title=title, label=label)
        words += flags(axis_labels=axis_labels)
        return Figure(self._native.draw(words + flags(width=width, text_size=text_size)))

    def __repr__(self) -> str:
        time = "" if self.time is None else f" at t = {self.time:g}"
        return f"<solver.Fields{time}: {', '.join(self.names)}>"

    def _repr_png_(self) -> bytes:
        return self.plot(width=NOTEBOOK_WIDTH)._repr_png_()


def open(path: PathLike, mesh: PathLike | Mesh | None = None) -> Fields:
    """Read a .pyfrs file: a snapshot, an average or a mode. One of PyFR's needs its `mesh`."""
    with mesh._file() if isinstance(mesh, Mesh) else nullcontext(mesh) as file:
        return Fields(_native.Fields(Path(path), None if file is None else Path(file)))
