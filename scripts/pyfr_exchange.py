#!/usr/bin/env python3
"""Compare the solver with a real PyFR 3.1, and pass files between the two both ways.

Needs numpy, h5py and vtk. docs/validation.md says how to install PyFR.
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
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import vtk
from pyfr_cases import CASES, PROBES, STEP, TIME, TOML_CASE, Case
from vtk.util.numpy_support import vtk_to_numpy

MESH = Path(__file__).parent.parent / "solver-io/tests/files/data/v22.msh"
MIDDLE, END = (f"state-{steps * STEP:.3f}.pyfrs" for steps in (2, 4))
PRESSURE_COLUMNS = {"p", "px", "py", "mpz"}
# Tables of iterations (n, t, i) and of probes (t, x, y) have three columns before p, u and v.
LABELS, VARIABLES = slice(3), slice(3, None)
# PyFR adds 1e-8 to the pseudo-step, or to its square, before dividing by it.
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
        """Return a new folder that holds only the mesh and the case."""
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

    def run_solver(self, folder: Path, command: str, *files: Path | str) -> None:
        call(folder, [*self.solver, command, *self.backend, *files])

    def run_pyfr(self, folder: Path, command: str, *files: Path | str) -> None:
        call(folder, [*self.pyfr, command, "-b", "openmp", *files])

    def run_both(self, name: str) -> tuple[Path, Path]:
        """Run a case in both programs, and return their folders. PyFR's earlier run is reused."""
        our_run, pyfr_run = self.folder(f"{name}/ours", CASES[name]), self.work / name / "theirs"
        text, done = (our_run / "case.ini").read_text(), pyfr_run / "done.ini"
        if not done.exists() or done.read_text() != text:
            self.folder(f"{name}/theirs", CASES[name])
            call(pyfr_run, [*self.pyfr, "import", "mesh.msh", "mesh.pyfrm"])
            self.run_pyfr(pyfr_run, "run", "mesh.pyfrm", "case.ini")
            done.write_text(text)
        self.run_solver(our_run, "run", "mesh.msh", "case.ini")
        return our_run, pyfr_run


def call(folder: Path, command: list[Path | str]) -> None:
    subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


def gap(found: np.ndarray, expected: np.ndarray) -> float:
    """Return the greatest difference, relative to 1 or to PyFR's greatest value."""
    if found.shape != expected.shape or not np.array_equal(np.isnan(found), np.isnan(expected)):
        return float("inf")
    return float(np.nanmax(np.abs(found - expected)) / max(1.0, np.nanmax(np.abs(expected))))


def read_table(path: Path) -> tuple[list[str], np.ndarray]:
    header, *rows = csv.reader(path.read_text().splitlines())
    return header, np.array([[np.nan if x == "-" else float(x) for x in row] for row in rows])


def compare_table(our_file: Path, pyfr_file: Path, case: Case) -> Finding:
    (header, found), (pyfr_header, expected) = read_table(our_file), read_table(pyfr_file)
    if header != pyfr_header or found.shape != expected.shape:
        mismatch = f"{header} {found.shape}, not {pyfr_header} {expected.shape}"
        return f"{pyfr_file.name}: {mismatch}", np.inf, 0
    if header[0] == "n":  # the table of iterations
        labels_gap = gap(found[:, LABELS], expected[:, LABELS])
        if case.residual_scale is None:
            return pyfr_file.name, labels_gap, case.tolerance
        ratios = found[:, VARIABLES] * case.residual_scale / expected[:, VARIABLES]
        ones = np.where(np.isnan(expected[:, VARIABLES]), np.nan, 1)
        return pyfr_file.name, max(labels_gap, gap(ratios, ones)), RESIDUAL_TOLERANCE
    columns = [case.same_pressure or name not in PRESSURE_COLUMNS for name in header]
    return pyfr_file.name, gap(found[:, columns], expected[:, columns]), case.tolerance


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


def compare_arrays(our_file: Path, pyfr_file: Path, case: Case) -> Finding:
    found, expected = read_arrays(our_file), read_arrays(pyfr_file)
    if found.keys() != expected.keys():
        return f"{pyfr_file.name}: only one has {found.keys() ^ expected.keys()}", np.inf, 0
    if not case.same_pressure:
        for arrays in (found, expected):
            arrays |= {key: puv[:, 1:] for key, puv in arrays.items() if np.ndim(puv) > 1}
    # PyFR takes the deviation of a function of averages by one-sided differences.
    tolerance = 1e-6 if any("-std-fun" in key for key in expected) else case.tolerance
    return pyfr_file.name, max(gap(found[key], expected[key]) for key in expected), tolerance


def check_case(programs: Programs, name: str) -> Iterator[Finding]:
    """Compare every file that PyFR writes."""
    our_run, pyfr_run = programs.run_both(name)
    compare = {".csv": compare_table, ".pyfrs": compare_arrays, ".h5": compare_arrays}
    for path in sorted(pyfr_run.iterdir()):
        if path.suffix in compare:
            yield compare[path.suffix](our_run / path.name, path, CASES[name])


def check_restarts(programs: Programs) -> Iterator[Finding]:
    """Restart each program from the other's files, and both at a higher order."""
    our_run, pyfr_run = programs.run_both("plugins")
    restarts = [("PyFR", programs.run_pyfr, our_run), ("we", programs.run_solver, pyfr_run)]
    for who, restart, source in restarts:
        folder = programs.folder(f"restarts/{who}", Case())
        restart(folder, "restart", source / "mesh.pyfrm", source / MIDDLE)
        _, difference, tolerance = compare_arrays(folder / END, pyfr_run / END, Case())
        yield f"{who} from the other's snapshot alone", difference, tolerance
    case = Case({"solver": {"order": 4}, TIME: {"pseudo-dt": 0.0002}})
    folders = [programs.folder(f"restarts/order-{who}", case) for who in ("ours", "theirs")]
    for restart, folder in zip((programs.run_solver, programs.run_pyfr), folders, strict=True):
        restart(folder, "restart", pyfr_run / "mesh.pyfrm", pyfr_run / MIDDLE, "case.ini")
    yield compare_arrays(folders[0] / END, folders[1] / END, case)
    yield compare_table(folders[0] / "forces.csv", folders[1] / "forces.csv", case)


def read_vtu(path: Path) -> vtk.vtkUnstructuredGrid:
    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def check_exports(programs: Programs) -> Iterator[Finding]:
    """Have PyFR export and merge both programs' files, and compare the results."""
    folders = programs.run_both("plugins")
    merged = [folder.parent / f"merged-{folder.name}.pyfrs" for folder in folders]
    for folder, output in zip(folders, merged, strict=True):
        merge = ["tavg", "merge", "mean-0.pyfrs", "mean-1.pyfrs", "../merged.pyfrs"]
        call(folder, [*programs.pyfr, *merge])
        (folder.parent / "merged.pyfrs").rename(output)
    yield compare_arrays(merged[0], merged[1], Case(tolerance=1e-6))
    for file, array in ((END, "Velocity"), ("part-01.pyfrs", "Grad Velocity")):
        arrays = []
        for folder in folders:
            export = ["export", "volume", "-p", "double", "mesh.pyfrm", file, "exported.vtu"]
            call(folder, [*programs.pyfr, *export])
            grid = read_vtu(folder / "exported.vtu")
            parts = [grid.GetPoints().GetData(), grid.GetPointData().GetArray(array)]
            arrays.append(np.hstack([vtk_to_numpy(part) for part in parts]))
        yield f"PyFR's export of {file}", gap(arrays[0], arrays[1]), Case().tolerance


def weights_at(cell: vtk.vtkCell, point: tuple[float, float]) -> list[float] | None:
    """Return the cell's shape functions at `point`, by Newton's method, or None if outside."""
    weights, position, at = [0.0] * cell.GetNumberOfPoints(), [0.0] * 3, np.array([0.3, 0.3, 0.0])

    def miss(at: np.ndarray) -> np.ndarray:
        cell.EvaluateLocation(vtk.reference(0), at, position, weights)
        return np.asarray(np.array(position[:2]) - point)

    for _ in range(20):
        slopes = np.array([miss(at + 1e-6 * axis) - miss(at) for axis in np.eye(3)[:2]]) / 1e-6
        at[:2] = np.clip(at[:2] - np.linalg.lstsq(slopes.T, miss(at))[0], -0.1, 1.1)
    is_inside = np.abs(miss(at)).max() < 1e-9 and cell.GetParametricDistance(at) < 1e-6
    return weights if is_inside else None


def interpolate(grid: vtk.vtkUnstructuredGrid, point: tuple[float, float]) -> np.ndarray:
    """Return p, u and v at a point, from VTK's own shape functions."""
    fields = [vtk_to_numpy(grid.GetPointData().GetArray(name)) for name in ("Pressure", "Velocity")]
    for cell in map(grid.GetCell, range(grid.GetNumberOfCells())):
        if weights := weights_at(cell, point):
            rows = [cell.GetPointId(k) for k in range(len(weights))]
            return np.asarray(np.array(weights) @ np.column_stack(fields)[rows, :3])
    return np.full(3, np.nan)


def check_vtu(programs: Programs) -> Iterator[Finding]:
    """Interpolate in the VTU of a TOML case, and in PyFR's export of its snapshot."""
    folder = programs.folder("vtu", Case())
    (folder / "case.toml").write_text(TOML_CASE)
    programs.run_solver(folder, "run", "mesh.msh", "case.toml")
    (snapshot,) = folder.glob("fields*.pyfrs")
    call(folder, [*programs.pyfr, "export", "volume", "mesh.pyfrm", snapshot, "exported.vtu"])
    _, rows = read_table(folder / "probes-all.csv")
    probes = rows[-len(PROBES) :, VARIABLES]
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
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        details = f"\n{error.stderr}" if hasattr(error, "stderr") else ""
        print(f"FAILED  {name:12}{error}{details}", flush=True)
        return False
    return passed


def command(text: str) -> list[str]:
    """Split a command, and make it independent of the current folder."""
    program, *arguments = shlex.split(text) or [""]
    if not (found := shutil.which(program)):
        raise argparse.ArgumentTypeError(f"there is no program `{program}`")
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
