import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import solver

ROOT = Path(__file__).parents[2]
BINARY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/solver"
POCL = "Portable Computing Language"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(
    params=[{"backend": "cpu"}, {"backend": "opencl", "device": POCL}], ids=["cpu", "cl"]
)
def hardware(request):
    return request.param


def command(*words):
    """Run the binary, and return its standard output."""
    done = subprocess.run([BINARY, *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def box(columns=4, rows=2):
    """The points and the cells of the rectangle from (0, 0) to (2, 1)."""
    x, y = np.meshgrid(np.linspace(0, 2, columns + 1), np.linspace(0, 1, rows + 1))
    n = np.arange(x.size).reshape(x.shape)
    cells = np.stack([n[:-1, :-1], n[:-1, 1:], n[1:, 1:], n[1:, :-1]], -1).reshape(-1, 4)
    return np.stack([x.ravel(), y.ravel()], -1), cells


SIDES = {"inlet": lambda x, y: x == 0, "outlet": lambda x, y: x == 2, "wall": lambda x, y: True}


@pytest.fixture
def channel():
    """That rectangle, half in triangles."""
    points, cells = box()
    triangles = np.concatenate([cells[::2, :3], cells[::2, [0, 2, 3]]])
    return solver.Mesh(points, triangles, cells[1::2], boundaries=SIDES)


@pytest.fixture
def poiseuille():
    """A flow that order 4 holds exactly: p = 8ν(2 − x), and a drag coefficient of 32ν."""
    return {
        "fluid": {"viscosity": 0.125},
        "space": {"order": 4},
        "time": {"steady": True},
        "boundary": {
            "inlet": {"type": "inflow", "u": "4*y*(1 - y)"},
            "outlet": {"type": "outflow"},
            "wall": {"type": "wall"},
        },
        "forces": {"wall": {"length": 1, "speed": 1}},
    }
