#!/usr/bin/env python3
"""Time the solver and a peer in turn on one case, and print the ratio with its spread.

Start-up is timed apart, and both must reach the same answer. docs/performance.md has the commands.
"""

import argparse
import configparser
import csv
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

INTEGRATOR = "solver-time-integrator"
# DFG 2D-3: the greatest drag and lift coefficients (John 2004), and the errors that are allowed.
DFG_MAXIMA = {"drag": 2.950921575, "lift": 0.47795}
DFG_TOLERANCES = {"drag": 1e-3, "lift": 3e-3}


@dataclass(frozen=True)
class Timing:
    """The start-up time of one run, and its time for the work that is compared, in seconds."""

    start_up: float
    work: float


# For each program, a function that runs and times it.
Contestants = dict[str, Callable[[], Timing]]


def call(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_solver(args: argparse.Namespace, folder: Path, mesh: Path, case: Path) -> dict[str, Any]:
    """Return the run's summary."""
    flags = ["-b", args.backend, f"--threads={args.threads}", *shlex.split(args.flags)]
    if args.backend == "opencl":
        flags += ["--device", args.device]
    call([args.solver, "run", *flags, "--overwrite", "-o", "solver", str(mesh), str(case)], folder)
    return dict(json.loads((folder / "solver/summary.json").read_text()))


def shortened(case: Path, steps: int, folder: Path, plugin: str, keys: dict[str, str]) -> Path:
    """Write a copy of `case` that takes `steps` steps and has `plugin` as its only plugin."""
    ini = configparser.ConfigParser(inline_comment_prefixes=[";", "#"], interpolation=None)
    ini.optionxform = str  # type: ignore[method-assign,assignment]
    ini.read_string(case.read_text())
    for section in ini.sections():
        if section.startswith("soln-plugin"):
            ini.remove_section(section)
    span = steps * ini.getfloat(INTEGRATOR, "dt")
    ini[INTEGRATOR]["tend"] = repr(ini.getfloat(INTEGRATOR, "tstart", fallback=0) + span)
    ini[f"soln-plugin-{plugin}"] = {key: value.format(span=span) for key, value in keys.items()}
    path = folder / f"{plugin}.ini"
    with path.open("w") as file:
        ini.write(file)
    return path


def run_pyfr(command: list[str], folder: Path) -> Timing:
    """Time the steps by when their rows arrive. The status is ignored: PyFR may crash at exit."""
    log = folder / "steps.csv"
    log.write_text("")
    launched = time.perf_counter()
    arrivals: dict[str, float] = {}
    with subprocess.Popen(command, cwd=folder) as process, log.open() as rows:
        running = True
        while running:
            running = process.poll() is None
            for step_time in re.findall(r"^\d+,([^,]+),", rows.read(), re.MULTILINE):
                arrivals.setdefault(step_time, time.perf_counter())
            time.sleep(0.002)
    if len(arrivals) < 2:
        sys.exit(f"{shlex.join(command)} took no steps")
    first, *_, last = arrivals.values()
    step = (last - first) / (len(arrivals) - 1)
    return Timing(first - launched - step, step)


def against_pyfr(args: argparse.Namespace, folder: Path) -> Contestants:
    pyfr, mesh = shlex.split(args.pyfr), args.mesh.resolve()
    if mesh.suffix != ".pyfrm":
        call([*pyfr, "import", str(mesh), "mesh.pyfrm"], folder)
        mesh = folder / "mesh.pyfrm"
    backends = args.pyfr_backend or ["openmp" if args.backend == "cpu" else "cuda"]

    # This also fills both programs' caches of kernels.
    writer = {"dt-out": "{span}", "basedir": ".", "basename": "state-{{n}}"}
    case = shortened(args.case, args.checked_steps, folder, "writer", writer)
    print("solver on", run_solver(args, folder, mesh, case)["device"])
    for backend in backends:
        (folder / "state-1.pyfrs").unlink(missing_ok=True)
        subprocess.run([*pyfr, "run", "-b", backend, mesh, case], cwd=folder, check=False)
        files = ["state-1.pyfrs", "solver/state-1.pyfrs"]
        found = call([args.solver, "compare", *files, "--tol", str(args.tol)], folder)
        print(f"against PyFR's {backend}:", " ".join(found.split()))

    rows = {"file": "steps.csv", "flushsteps": "1"}
    timed = shortened(args.case, args.steps, folder, "pseudostats", rows)

    def solver() -> Timing:
        summary = run_solver(args, folder, mesh, timed)
        return Timing(summary["setup_seconds"], summary["stepping_seconds"] / summary["steps"])

    commands = {
        f"PyFR {name}": [*pyfr, "run", "-b", name, str(mesh), str(timed)] for name in backends
    }
    peers = {name: partial(run_pyfr, command, folder) for name, command in commands.items()}
    return {"solver": solver, **peers}


def against_ngsolve(args: argparse.Namespace, folder: Path) -> Contestants:
    def require(name: str, errors: dict[str, float]) -> None:
        print(name, "errors:", ", ".join(f"{key} {error:.1e}" for key, error in errors.items()))
        if not all(abs(error) <= DFG_TOLERANCES[key] for key, error in errors.items()):
            sys.exit(f"{name} is not accurate enough")

    def solver() -> Timing:
        summary = run_solver(args, folder, args.mesh.resolve(), args.case.resolve())
        rows = list(
            csv.DictReader((folder / "solver/forces-cylinder.csv").read_text().splitlines())
        )
        drag, lift = (max(float(row[column]) for row in rows) for column in ("cd", "cl"))
        require("solver", {"drag": drag - DFG_MAXIMA["drag"], "lift": lift - DFG_MAXIMA["lift"]})
        return Timing(0, summary["setup_seconds"] + summary["stepping_seconds"])

    def peer() -> Timing:
        line = call([*shlex.split(args.ngsolve), str(args.threads)], Path.cwd())
        found = re.search(r"drag (\S+), lift (\S+),.* (\S+) s$", line)
        if not found:
            sys.exit(f"no errors and time in: {line}")
        require("NGSolve", {"drag": float(found[1]), "lift": float(found[2])})
        return Timing(0, float(found[3]))

    return {"solver": solver, "NGSolve": peer}


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def time_in_turn(contestants: Contestants, rounds: int, unit: str) -> None:
    """Print medians and ranges. Each ratio is of two runs that followed each other."""
    results = [{name: run() for name, run in contestants.items()} for _ in range(rounds)]
    for name in contestants:
        line = f"{name}: {spread([times[name].work for times in results])} s {unit}"
        if results[0][name].start_up:
            line += f", start-up {spread([times[name].start_up for times in results])} s"
        if name != "solver":
            line += (
                f"; ratio {spread([times[name].work / times['solver'].work for times in results])}"
            )
        print(line)


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("mesh", type=Path)
    common.add_argument("case", type=Path)
    common.add_argument("--solver", type=os.path.abspath, default="target/release/solver")
    common.add_argument("-b", "--backend", choices=["cpu", "opencl"], default="cpu")
    common.add_argument("--device", default="gpu", help="for -b opencl (default: gpu)")
    common.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    common.add_argument("--flags", default="", help="more flags for `solver run`")
    common.add_argument("--rounds", type=int, default=3)
    parser = argparse.ArgumentParser(description=__doc__)
    peers = parser.add_subparsers(required=True)

    pyfr = peers.add_parser("pyfr", parents=[common], help="an INI case against PyFR 3.1")
    pyfr.set_defaults(against=against_pyfr, unit="a step")
    pyfr.add_argument("--pyfr", default="pyfr", help="the command that starts PyFR")
    pyfr.add_argument("--pyfr-backend", action="append", help="may be given more than once")
    pyfr.add_argument("--steps", type=int, default=20, help="steps to time (default: 20)")
    pyfr.add_argument("--checked-steps", type=int, default=1, help="steps before the comparison")
    pyfr.add_argument("--tol", type=float, default=1e-6, help="tolerance of the comparison")

    ngsolve = peers.add_parser("ngsolve", parents=[common], help="DFG 2D-3 against NGSolve")
    ngsolve.set_defaults(against=against_ngsolve, unit="in all")
    ngsolve.add_argument(
        "--ngsolve",
        required=True,
        help="a command that takes the threads last, and prints '… drag ERROR, lift ERROR, … T s'",
    )

    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    with tempfile.TemporaryDirectory() as folder:
        time_in_turn(args.against(args, Path(folder)), args.rounds, args.unit)


if __name__ == "__main__":
    main()
