#!/usr/bin/env python3
"""Check that short runs on a real GPU exit with their proper status and leave whole files.

Some OpenCL drivers crash as a program exits, and only some of the time, so this makes many runs
in a row and then one that blows up on purpose. It needs only the binary and Python.
"""

import argparse
import csv
import json
import math
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

STEP = 0.05
STEPS = 4


@dataclass(frozen=True)
class Ending:
    """A way for a run to end, and the settings that bring it about."""

    name: str
    status: int
    steps: int
    settings: tuple[str, ...] = ()


FINISHED = Ending("finished", 0, STEPS)
# The inflow is 1 for two steps, and then NaN.
DIVERGED = Ending("diverged", 3, 2, (f"boundary.inlet.u=1 + 0*sqrt({2.01 * STEP} - t)",))


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def call(folder: Path, command: list[str], status: int = 0) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    code = done.returncode
    how = f"signal {-code}" if code < 0 else f"status {code}"
    require(code == status, f"`{command[1]}` ended with {how}, not {status}:\n{done.stderr}")


def check_table(path: Path) -> None:
    text = path.read_text()
    header, *rows = csv.reader(text.splitlines() or [""])
    whole = text.endswith("\n") and all(len(row) == len(header) for row in rows)
    require(rows and whole, f"{path.name} is cut short")
    require(all(math.isfinite(float(x)) for row in rows for x in row), f"{path.name} holds a NaN")


def check_run(solver: str, folder: Path, flags: list[str], ending: Ending) -> str:
    """Make one run in `folder`, check its files, and return the name of its device."""
    call(folder, [solver, "example", "cylinder"])
    settings = [f"time.step={STEP}", f"time.end={STEPS * STEP}", *ending.settings]
    flags = [*flags, "-o", "out", *(f"--set={setting}" for setting in settings)]
    call(folder, [solver, "run", *flags, "cylinder.msh", "cylinder.toml"], ending.status)

    out = folder / "out"
    summary = json.loads((out / "summary.json").read_text())
    found = (summary["status"], summary["steps"])
    require(found == (ending.name, ending.steps), f"summary.json has {found}")
    tables, snapshots = list(out.glob("*.csv")), list(out.glob("*.pyfrs"))
    require(tables and snapshots, "a table or a snapshot is missing")
    for table in tables:
        check_table(table)
    for snapshot in snapshots:
        call(folder, [solver, "compare", str(snapshot), str(snapshot)])
    unfinished = [path.name for path in out.glob(".*tmp*")]
    require(not unfinished, f"temporary files are left: {unfinished}")
    return str(summary["device"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", help="the binary")
    parser.add_argument("--runs", type=int, default=20, help="runs that finish (default: 20)")
    parser.add_argument("--device", default="gpu", help="as for `solver run` (default: gpu)")
    parser.add_argument("--inner", help="as for `solver run`")
    args = parser.parse_args()
    solver = shutil.which(args.solver)
    if solver is None:
        parser.error(f"{args.solver} is not a program")
    flags = ["-b", "opencl", "--device", args.device]
    flags += ["--inner", args.inner] if args.inner else []

    endings = [FINISHED] * args.runs + [DIVERGED]
    failures = 0
    for number, ending in enumerate(endings, 1):
        with tempfile.TemporaryDirectory() as folder:
            try:
                device = check_run(str(Path(solver).resolve()), Path(folder), flags, ending)
                print(f"run {number}: {ending.name} with status {ending.status} on {device}")
            except (OSError, ValueError, KeyError) as error:
                failures += 1
                print(f"run {number}: FAILED: {error}")
    print(f"{len(endings) - failures} of {len(endings)} runs ended as they should")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
