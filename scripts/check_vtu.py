#!/usr/bin/env python3
"""Check that meshio reads each kind of VTU file right, and with --vtk that VTK does too.

Needs the meshio package, and vtk for --vtk.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import meshio
import numpy as np

# The channel [0, 2] x [0, 1], in straight triangles and quadrilaterals.
MESH = Path(__file__).resolve().parent.parent / "tests/cli/channel.msh"
TOLERANCE = 1e-4

# Couette flow with a force that a pressure gradient balances, which is exact from order 2.
CASE = """
fluid.viscosity = 0.125
time = { end = 0.01, step = 0.01 }
source.u = -1
initial = { p = "2 - x", u = "y" }
boundary.inlet = { type = "inflow", u = "y" }
boundary.outlet = { type = "outflow" }
boundary.top = { type = "wall", u = 1 }
boundary.bottom = { type = "wall" }
snapshots.all = { name = "all" }
snapshots.part = { name = "part", region = "top", gradients = true }
averages.mean = { name = "mean", means = { p = "p", u = "u" } }
"""

FLAGS = [["-p", "double"], ["-f", "pressure"], ["-d", "1"], ["-d", "3"]]
FLAGS += [["-k", str(order)] for order in (1, 2, 5, 10)]


def written_files(solver: Path, folder: Path, order: int) -> Iterator[Path]:
    """Run the case, and at order 3 export it with each flag."""

    def call(*arguments: str | Path) -> None:
        done = subprocess.run(
            [solver, *arguments], cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr

    (folder / "case.toml").write_text(CASE)
    call("run", "-b", "cpu", "--threads", "1", "--set", f"space.order={order}", MESH, "case.toml")
    yield from (folder / f"{name}.vtu" for name in ("all", "part", "mean"))
    for number, flags in enumerate(FLAGS if order == 3 else []):
        call("export", "volume", *flags, MESH, "all.pyfrs", f"volume{number}.pvtu")
        call("export", "boundary", *flags, MESH, "all.pyfrs", f"wall{number}.vtu", "top", "inlet")
        yield from (folder / f"volume{number}_p0.vtu", folder / f"wall{number}.vtu")


def check_with_meshio(path: Path, is_exact: bool) -> None:
    """Each point is in a cell, and carries the flow's values."""
    mesh = meshio.read(path)
    used = np.unique(np.concatenate([block.data.ravel() for block in mesh.cells]))
    assert np.array_equal(used, np.arange(len(mesh.points))), path
    assert not np.concatenate(mesh.cell_data["Curved"]).any(), path
    x, y, zero = mesh.points.T
    p, u, shear = 2 - x, y, zero + 1
    exact = {
        "Pressure": p,
        "Velocity": np.stack([u, zero, zero], axis=1),
        "Vorticity": -shear,
        "Grad Pressure": np.stack([zero - 1, zero], axis=1),
        "Grad Velocity": np.stack([zero, shear, zero, zero], axis=1),
        "Avg-P": p,
        "Avg-U": u,
    }
    assert mesh.point_data, path
    for name, values in mesh.point_data.items():
        assert values.shape == exact[name].shape, (path, name)
        assert not is_exact or np.allclose(values, exact[name], atol=TOLERANCE), (path, name)


def check_with_vtk(path: Path, is_exact: bool) -> None:
    """VTK's shape functions keep each cell straight, and give the pressure between its points."""
    import vtk

    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    grid, (r, s) = reader.GetOutput(), (0.17, 0.41)
    pressure = grid.GetPointData().GetArray("Avg-P" if path.stem == "mean" else "Pressure")
    corner_weights = {
        0: [1 - r, r],
        3: [1 - r - s, r, s],
        4: [(1 - r) * (1 - s), r * (1 - s), r * s, (1 - r) * s],
    }
    assert grid.GetNumberOfCells() > 0, path
    for cell in map(grid.GetCell, range(grid.GetNumberOfCells())):
        ids = [cell.GetPointId(k) for k in range(cell.GetNumberOfPoints())]
        position, weights = [0.0] * 3, [0.0] * len(ids)
        cell.EvaluateLocation(vtk.reference(0), [r, s, 0], position, weights)
        linear = corner_weights[cell.GetNumberOfEdges()]
        straight = np.dot(linear, [grid.GetPoint(k) for k in ids[: len(linear)]])
        assert np.allclose(position, straight, atol=TOLERANCE), path
        value = np.dot(weights, [pressure.GetValue(k) for k in ids])
        assert not is_exact or abs(value - (2 - position[0])) < TOLERANCE, path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", type=Path, help="the binary")
    parser.add_argument("--vtk", action="store_true", help="also interpolate with VTK")
    arguments, count = parser.parse_args(), 0
    for order in range(9):
        with tempfile.TemporaryDirectory() as folder:
            for path in written_files(arguments.solver.resolve(), Path(folder), order):
                check_with_meshio(path, order >= 2)
                if arguments.vtk:
                    check_with_vtk(path, order >= 2)
                count += 1
    print(f"{count} files are read right")


if __name__ == "__main__":
    main()
