"""Taylor-Couette flow on a mesh that comes from meshio, against the exact torque.

python examples/from_meshio.py
"""

import meshio
import numpy as np

import solver

CASE = {
    "fluid": {"viscosity": 0.1},
    "space": {"order": 4},
    "time": {"steady": True},
    "boundary": {"inner": {"type": "wall", "u": "-y", "v": "x"}, "outer": {"type": "wall"}},
    "forces": {"inner": {"length": 1, "speed": 1}},
}
# The moment -4πν Ω a²b²/(b² - a²) over ½, for the radii 1 and 2.
EXACT_CM = -8 * np.pi * 0.1 * 4 / 3


def write_ring(file: str, rings: int = 3, sectors: int = 24) -> None:
    """Stand in for another mesher: curved cells between the radii 1 and 2, with no labels."""
    radius, angle = np.meshgrid(
        np.linspace(1, 2, 2 * rings + 1), np.linspace(0, 2 * np.pi, 2 * sectors, endpoint=False)
    )
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle), 0 * angle], -1)
    number = np.arange(radius.size).reshape(radius.shape)
    # The corners, the middles of the sides, and the centre.
    places = [(0, 0), (0, 2), (2, 2), (2, 0), (0, 1), (1, 2), (2, 1), (1, 0), (1, 1)]
    cells = [np.roll(number, -i, 0)[::2, j : j + 2 * rings : 2].ravel() for i, j in places]
    meshio.write(file, meshio.Mesh(points.reshape(-1, 3), {"quad9": np.stack(cells, -1)}))


def main(file: str = "ring.vtu") -> float:
    write_ring(file)
    mesh = solver.Mesh.from_meshio(
        meshio.read(file),
        boundaries={
            "inner": lambda x, y: np.hypot(x, y) < 1.5,
            "outer": lambda x, y: np.hypot(x, y) > 1.5,
        },
    )
    return float(solver.run(CASE, mesh).summary["forces"]["inner"]["cm"])


if __name__ == "__main__":
    print(f"Cm = {main():.5f}; the exact value is {EXACT_CM:.5f}")
