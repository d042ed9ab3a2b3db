#!/usr/bin/env python3
"""Measure what several MPI ranks gain in time and memory, or check that they agree on a GPU.

`size` compares the iterative solver's time for a step on two meshes, on one core.

It needs a binary built with `--features mpi`, that MPI's launcher, and Python. `scaling` needs a
quiet node with a core for each rank. The exit status is 1 if a figure misses its target.
"""

import argparse
import json
import math
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

MIN_EFFICIENCY = 0.7
# The peak memory of any rank but the root, as a fraction of a serial run's.
MAX_MEMORY_FRACTION = 0.25
# Pseudo-time runs agree to rounding, and converged runs to about their own tolerance.
TOLERANCES = {"pseudo-time": "1e-10", "converged": "3e-7"}
# The greatest growth in the time of a step, on ten times the elements.
MAX_GROWTH = 13

ITERATIVE = ["--set=inner.solver=iterative"]

CASE = """
fluid.viscosity = 0.01
time = { end = 0.002, step = 0.002 }
initial = { u = "sin(pi*x)^2*sin(2*pi*y)", v = "-sin(2*pi*x)*sin(pi*y)^2" }
boundary.wall.type = "wall"
output.fields = false
"""

# Runs a command, and leaves its peak memory in KiB in a file named for its rank.
MEMORY_WRAPPER = """
import os, resource, subprocess, sys
status = subprocess.call(sys.argv[2:], close_fds=False)
rank = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMI_RANK") or "0"
with open(f"{sys.argv[1]}/{rank}.peak", "w") as file:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=file)
sys.exit(status)
"""


def settings(inner: str, iterations: int) -> list[str]:
    counts = [f"--set=pseudo-time.{end}-iterations={iterations}" for end in ("min", "max")]
    return [f"--set=inner.method={inner}", *(counts if inner == "pseudo-time" else ITERATIVE)]


def square_mesh(cells: int) -> str:
    """The unit square in quadrilaterals, none of them a parallelogram, with one wall all round."""
    row = cells + 1
    nodes = []
    for node in range(row * row):
        x, y = node % row / cells, node // row / cells
        shift = 0.03 * math.sin(2 * math.pi * x) * math.sin(2 * math.pi * y)
        nodes.append(f"{node + 1} {x + shift} {y + shift} 0")
    corners = [1 + i + j * row for j in range(cells) for i in range(cells)]
    elements = [f"3 2 2 2 {n} {n + 1} {n + 1 + row} {n + row}" for n in corners]
    for first, stride in ((1, 1), (1 + cells * row, 1), (1, row), (row, row)):
        starts = range(first, first + cells * stride, stride)
        elements += [f"1 2 1 1 {n} {n + stride}" for n in starts]
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat"]
    lines += ["$PhysicalNames", "2", '1 1 "wall"', '2 2 "fluid"', "$EndPhysicalNames"]
    lines += ["$Nodes", str(len(nodes)), *nodes, "$EndNodes", "$Elements", str(len(elements))]
    lines += [f"{tag} {element}" for tag, element in enumerate(elements, 1)]
    return "\n".join([*lines, "$EndElements", ""])


@dataclass(frozen=True)
class Run:
    folder: Path
    seconds: float
    evaluations: int
    device: str
    peaks_in_mib: list[float]


@dataclass(frozen=True)
class Runner:
    solver: str
    launcher: list[str]
    folder: Path

    def call(self, command: list[str]) -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"status {done.returncode} from {command[-8:]}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def run(self, ranks: int, arguments: list[str]) -> Run:
        out = Path(tempfile.mkdtemp(dir=self.folder))
        launch = [*self.launcher, "-n", str(ranks)] if ranks > 1 else []
        wrapper = [sys.executable, "-c", MEMORY_WRAPPER, str(out)]
        self.call([*launch, *wrapper, self.solver, "run", "-o", str(out), *arguments])
        summary = json.loads((out / "summary.json").read_text())
        peaks = [int((out / f"{rank}.peak").read_text()) / 1024 for rank in range(ranks)]
        seconds, evaluations = summary["stepping_seconds"], summary["residual_evaluations"]
        return Run(out, seconds, evaluations, summary["device"], peaks)


def scaling(runner: Runner, inner: str, ranks: int, cells: int) -> bool:
    """Take the same step on one core, and on `ranks` ranks with a core each."""
    (runner.folder / "square.msh").write_text(square_mesh(cells))
    (runner.folder / "square.toml").write_text(CASE)
    arguments = ["-b", "cpu", "--threads", "1", *settings(inner, 8), "square.msh", "square.toml"]
    one, many = runner.run(1, arguments), runner.run(ranks, arguments)
    efficiency = one.seconds / (ranks * many.seconds)
    (serial,), (root, *others) = one.peaks_in_mib, many.peaks_in_mib
    print(f"{inner}, {cells * cells} quadrilaterals at order 3; {many.device}")
    print(f"  {one.evaluations} residuals in {one.seconds:.2f} s on 1 rank,", end=" ")
    print(f"{many.evaluations} in {many.seconds:.2f} s on {ranks}: efficiency {efficiency:.0%}")
    print(f"  peak memory {serial:.0f} MiB alone, {root:.0f} on rank 0,", end=" ")
    print(f"at most {max(others):.0f} on the others: {max(others) / serial:.1%}")
    return efficiency >= MIN_EFFICIENCY and max(others) < MAX_MEMORY_FRACTION * serial


def size(runner: Runner, cells: int) -> bool:
    """Time steps 7 to 16 at one Courant number, on a mesh and on one with a tenth of its elements."""
    (runner.folder / "square.toml").write_text(CASE)
    seconds = []
    for side in (round(cells / math.sqrt(10)), cells):
        (runner.folder / "square.msh").write_text(square_mesh(side))
        arguments = ["-b", "cpu", "--threads", "1", *ITERATIVE, "square.msh", "square.toml"]
        arguments.append(f"--set=time.step=0.5/{side}")
        ends = [[*arguments, f"--set=time.end={steps}*0.5/{side}"] for steps in (6, 16)]
        with ThreadPoolExecutor() as pool:
            short, long = pool.map(lambda line: runner.run(1, line), ends)
        seconds.append((long.seconds - short.seconds) / 10)
        iterations = (long.evaluations - short.evaluations) / 10
        print(f"{side * side} quadrilaterals: {seconds[-1]:.3f} s, {iterations} iterations a step")
    print(f"ratio {seconds[1] / seconds[0]:.1f}")
    return seconds[1] <= MAX_GROWTH * seconds[0]


def agreement(runner: Runner, inner: str, device: str) -> bool:
    """Take two steps of the cylinder on one rank and on two, and compare the results."""
    arguments = ["-b", "opencl", "--device", device, *settings(inner, 10)]
    arguments += ["--set=time.step=0.05", "--set=time.end=0.1", "cylinder.msh", "cylinder.toml"]
    arguments += ["--inner-tol=1e-10"] if inner == "converged" else []
    runs = [runner.run(ranks, arguments) for ranks in (1, 2)]
    ends = [str(max(run.folder.glob("*.pyfrs"))) for run in runs]
    print(f"{inner}, the cylinder's {Path(ends[0]).name}; {runs[1].device} against 1", flush=True)
    return subprocess.call([runner.solver, "compare", *ends, "--tol", TOLERANCES[inner]]) == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["scaling", "size", "agreement"])
    parser.add_argument("solver", help="the binary")
    parser.add_argument("--launcher", default="mpirun", help="with its flags (default: mpirun)")
    parser.add_argument("--inner", choices=TOLERANCES, help="(default: both)")
    parser.add_argument("--ranks", type=int, default=8, help="for scaling (default: 8)")
    parser.add_argument("--cells", type=int, default=256, help="along a side (default: 256)")
    parser.add_argument("--device", default="gpu", help="for agreement (default: gpu)")
    args = parser.parse_args()
    solver = shutil.which(args.solver)
    if solver is None or args.ranks < 2:
        parser.error("give a program, and at least 2 ranks")

    passed = True
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(str(Path(solver).resolve()), shlex.split(args.launcher), Path(folder))
        runner.call([runner.solver, "example", "cylinder"])
        if args.check == "size":
            return 0 if size(runner, args.cells) else 1
        for inner in [args.inner] if args.inner else list(TOLERANCES):
            if args.check == "scaling":
                passed &= scaling(runner, inner, args.ranks, args.cells)
            else:
                passed &= agreement(runner, inner, args.device)
    print("all targets are met" if passed else "a target is MISSED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
