#!/usr/bin/env python3
"""Compare the solver with a real PyFR 3.1, and pass files between the two both ways.

Needs numpy, h5py and vtk. docs/outputs.md says how to install PyFR.
"""

import argparse
import configparser
import csv
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import vtk
from pyfr_cases import CASES, NATIVE, PROBES, STEP, TIME, Case
from vtk.util.numpy_support import vtk_to_numpy

MESH = Path(__file__).parent.parent / "solver-io/tests/files/data/v22.msh"
MIDDLE, END = (f"state-{steps * STEP:.3f}.pyfrs" for steps in (2, 4))
PRESSURE_COLUMNS = {"p", "px", "py", "mpz"}
# PyFR adds 1e-8 to the pseudo-step, or to its square, before it divides by that.
RESIDUAL_TOLERANCE = 3e-3
# A VTU file holds single precision.
VTK_TOLERANCE = 1e-5

# What was compared, the greatest difference relative to the values, and the most that is allowed.
Finding = tuple[str, float, float]


@dataclass(frozen=True)
class Programs:
    """The two programs, and a folder for their runs."""

    solver: list[str]
    backend: list[str]
    pyfr: list[str]
    work: Path

    def folder(self, name: str, case: Case) -> Path:
        """Return an empty folder but for the mesh and the case."""
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        mesh, text = MESH.read_text(), case.text()
        if case.periodic:
            mesh = mesh.replace("bottom", "periodic_0_l").replace('"top', '"periodic_0_r')
            for side in ("bottom", "top"):
                text = text.replace(f"[soln-bcs-{side}]\ntype = slp-wall\n", "")
        (folder / "mesh.msh").write_text(mesh)
        (folder / "case.ini").write_text(text)
        return folder

    def ours(self, folder: Path, command: str, *files: Path | str) -> None:
        """Run or restart in the solver."""
        call(folder, [*self.solver, command, *self.backend, *files])

    def theirs(self, folder: Path, command: str, *files: Path | str) -> None:
        """Run or restart in PyFR."""
        call(folder, [*self.pyfr, command, "-b", "openmp", *files])

    def run_both(self, name: str) -> tuple[Path, Path]:
        """Run a case in each. What PyFR left in the work folder for the same case is reused."""
        ours, theirs = self.folder(f"{name}/ours", CASES[name]), self.work / name / "theirs"
        text, done = (ours / "case.ini").read_text(), theirs / "done.ini"
        if not done.exists() or done.read_text() != text:
            self.folder(f"{name}/theirs", CASES[name])
            call(theirs, [*self.pyfr, "import", "mesh.msh", "mesh.pyfrm"])
            self.theirs(theirs, "run", "mesh.pyfrm", "case.ini")
            done.write_text(text)
        self.ours(ours, "run", "mesh.msh", "case.ini")
        return ours, theirs


def call(folder: Path, command: list[Path | str]) -> None:
    subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


def gap(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the greatest difference, relative to 1 or to PyFR's greatest value."""
    if ours.shape != theirs.shape or not np.array_equal(np.isnan(ours), np.isnan(theirs)):
        return float("inf")
    return float(np.nanmax(np.abs(ours - theirs)) / max(1.0, np.nanmax(np.abs(theirs))))


def read_table(path: Path) -> tuple[list[str], np.ndarray]:
    header, *rows = csv.reader(path.read_text().splitlines())
    return header, np.array([[np.nan if x == "-" else float(x) for x in row] for row in rows])


def compare_table(ours: Path, theirs: Path, case: Case) -> Finding:
    (header, found), (wanted, expected) = read_table(ours), read_table(theirs)
    if header != wanted or found.shape != expected.shape:
        return f"{theirs.name}: {header} {found.shape}, not {wanted} {expected.shape}", np.inf, 0
    if header[0] == "n":
        if case.residual_scale is None:
            return theirs.name, gap(found[:, :3], expected[:, :3]), case.tolerance
        ratios = found[:, 3:] * case.residual_scale / expected[:, 3:]
        ones = np.where(np.isnan(expected[:, 3:]), np.nan, 1)
        difference = max(gap(found[:, :3], expected[:, :3]), gap(ratios, ones))
        return theirs.name, difference, RESIDUAL_TOLERANCE
    columns = [case.same_pressure or name not in PRESSURE_COLUMNS for name in header]
    return theirs.name, gap(found[:, columns], expected[:, columns]), case.tolerance


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return the numbers in an HDF5 file that both programs write."""
    with h5py.File(path) as file:
        if "stats" not in file:
            return {name: file[name][()] for name in file}
        stats = configparser.ConfigParser()
        stats.read_string(file["stats"][()].decode())
        group = file[stats["data"]["prefix"]]
        arrays = {f"{name} of {stats['data']['fields']}": group[name][()] for name in group}
    numbers = {"tcurr": stats.get(TIME, "tcurr", fallback="0")}  # merged averages have none
    if stats.has_section("tavg"):
        numbers |= {key: value for key, value in stats["tavg"].items() if "-std-" in key}
    return arrays | {key: np.array(float(value)) for key, value in numbers.items()}


def compare_arrays(ours: Path, theirs: Path, case: Case) -> Finding:
    found, expected = read_arrays(ours), read_arrays(theirs)
    if found.keys() != expected.keys():
        return f"{theirs.name}: only one has {found.keys() ^ expected.keys()}", np.inf, 0
    if not case.same_pressure:
        for arrays in (found, expected):
            arrays.update({key: own[:, 1:] for key, own in arrays.items() if np.ndim(own) > 1})
    # PyFR takes the deviation of a function of averages by one-sided differences.
    tolerance = 1e-6 if any("-std-fun" in key for key in expected) else case.tolerance
    return theirs.name, max(gap(found[key], expected[key]) for key in expected), tolerance


def check_case(programs: Programs, name: str) -> Iterator[Finding]:
    """Compare every file that PyFR writes."""
    ours, theirs = programs.run_both(name)
    compare = {".csv": compare_table, ".pyfrs": compare_arrays, ".h5": compare_arrays}
    for path in sorted(theirs.iterdir()):
        if path.suffix in compare:
            yield compare[path.suffix](ours / path.name, path, CASES[name])


def check_restarts(programs: Programs) -> Iterator[Finding]:
    """Restart each program from the other's files, and both at a higher order."""
    ours, theirs = programs.run_both("plugins")
    for who, restart, source in (("PyFR", programs.theirs, ours), ("we", programs.ours, theirs)):
        folder = programs.folder(f"restarts/{who}", Case())
        restart(folder, "restart", source / "mesh.pyfrm", source / MIDDLE)
        _, difference, tolerance = compare_arrays(folder / END, theirs / END, Case())
        yield f"{who} from the other's snapshot alone", difference, tolerance
    case = Case({"solver": {"order": 4}, TIME: {"pseudo-dt": 0.0002}})
    folders = [programs.folder(f"restarts/order-{who}", case) for who in ("ours", "theirs")]
    for restart, folder in zip((programs.ours, programs.theirs), folders, strict=True):
        restart(folder, "restart", theirs / "mesh.pyfrm", theirs / MIDDLE, "case.ini")
    yield compare_arrays(folders[0] / END, folders[1] / END, case)
    yield compare_table(folders[0] / "forces.csv", folders[1] / "forces.csv", case)


def read_vtu(path: Path) -> vtk.vtkUnstructuredGrid:
    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def check_exports(programs: Programs) -> Iterator[Finding]:
    """Have PyFR export and merge our files as it does its own."""
    folders = programs.run_both("plugins")
    for folder in folders:
        merge = ["tavg", "merge", "mean-0.pyfrs", "mean-1.pyfrs", "../merged.pyfrs"]
        call(folder, [*programs.pyfr, *merge])
        (folder / "../merged.pyfrs").rename(folder / f"../merged-{folder.name}.pyfrs")
    merged = [folder.parent / f"merged-{folder.name}.pyfrs" for folder in folders]
    yield compare_arrays(merged[0], merged[1], replace(Case(), tolerance=1e-6))
    for file, array in ((END, "Velocity"), ("part-01.pyfrs", "Grad Velocity")):
        arrays = []
        for folder in folders:
            export = ["export", "volume", "-p", "double", "mesh.pyfrm", file, "exported.vtu"]
            call(folder, [*programs.pyfr, *export])
            grid = read_vtu(folder / "exported.vtu")
            parts = [grid.GetPoints().GetData(), grid.GetPointData().GetArray(array)]
            arrays.append(np.hstack([vtk_to_numpy(part) for part in parts]))
        yield f"PyFR's export of {file}", gap(arrays[0], arrays[1]), Case().tolerance


def interpolate(grid: vtk.vtkUnstructuredGrid, point: tuple[float, float]) -> np.ndarray:
    """Return p, u and v at a point, from VTK's own shape functions."""
    target, data = np.array([*point, 0.0]), grid.GetPointData()
    for index in range(grid.GetNumberOfCells()):
        cell = grid.GetCell(index)
        weights, at = [0.0] * cell.GetNumberOfPoints(), np.array([0.3, 0.3, 0.0])

        def miss(
            at: np.ndarray, cell: vtk.vtkCell = cell, out: list[float] = weights
        ) -> np.ndarray:
            position = [0.0] * 3
            cell.EvaluateLocation(vtk.reference(0), at, position, out)
            return np.asarray(position - target)[:2]

        for _ in range(20):
            slopes = np.array([miss(at + 1e-6 * axis) - miss(at) for axis in np.eye(3)[:2]]) / 1e-6
            at[:2] = np.clip(at[:2] - np.linalg.lstsq(slopes.T, miss(at))[0], -0.1, 1.1)
        if np.abs(miss(at)).max() < 1e-9 and cell.GetParametricDistance(at) < 1e-6:
            rows = [cell.GetPointId(k) for k in range(len(weights))]
            fields = [vtk_to_numpy(data.GetArray(name))[rows] for name in ("Pressure", "Velocity")]
            return np.asarray(np.array(weights) @ np.column_stack(fields)[:, :3])
    return np.full(3, np.nan)


def check_vtu(programs: Programs) -> Iterator[Finding]:
    """Interpolate in the VTU of a TOML case, and in PyFR's export of its snapshot."""
    folder = programs.folder("vtu", Case())
    (folder / "case.toml").write_text(NATIVE)
    programs.ours(folder, "run", "mesh.msh", "case.toml")
    (snapshot,) = folder.glob("fields*.pyfrs")
    call(folder, [*programs.pyfr, "export", "volume", "mesh.pyfrm", snapshot, "exported.vtu"])
    probes = read_table(folder / "probes-all.csv")[1][-len(PROBES) :, 3:]
    for path in (snapshot.with_suffix(".vtu"), folder / "exported.vtu"):
        values = np.array([interpolate(read_vtu(path), point) for point in PROBES])
        yield f"VTK in {path.name} against the probes", gap(values, probes), VTK_TOLERANCE


CHECKS: dict[str, Callable[[Programs], Iterator[Finding]]] = {
    **{name: partial(check_case, name=name) for name in CASES},
    "restarts": check_restarts,
    "exports": check_exports,
    "vtu": check_vtu,
}


def report(name: str, programs: Programs) -> bool:
    """Run a check, print what it finds and return whether it passed."""
    passed = True
    try:
        for subject, difference, tolerance in CHECKS[name](programs):
            passed &= difference <= tolerance
            verdict = "ok" if difference <= tolerance else "DIFFERS"
            print(f"{verdict:8}{name:12}{difference:9.1e}  {subject}", flush=True)
    except subprocess.CalledProcessError as error:
        print(f"FAILED  {name:12}{error}\n{error.stderr}", flush=True)
        return False
    except FileNotFoundError as error:
        print(f"FAILED  {name:12}{error}", flush=True)
        return False
    return passed


def command(text: str) -> list[str]:
    """Split a command, and make it independent of the current folder."""
    program, *arguments = shlex.split(text) or [""]
    if not (found := shutil.which(program)):
        message = f"there is no program `{program}`"
        raise argparse.ArgumentTypeError(message)
    return [str(Path(found).absolute()), *arguments]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pyfr", type=command, default="pyfr", help="the command for PyFR 3.1")
    parser.add_argument("--solver", type=command, default="target/release/solver")
    parser.add_argument("--backend", choices=["cpu", "opencl"], default="cpu")
    parser.add_argument("--work", type=Path, help="keep the runs here, and reuse PyFR's")
    parser.add_argument("--only", choices=list(CHECKS), nargs="+", help="run just these checks")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (args.work or Path(temporary)).absolute()
        programs = Programs(args.solver, ["-b", args.backend], args.pyfr, work)
        failed = [name for name in args.only or CHECKS if not report(name, programs)]
    print(f"FAIL: {', '.join(failed)}" if failed else "PASS")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
