import meshio
import numpy as np
import pytest

import solver

WALLS = {name: {"type": "wall"} for name in ["inlet", "outlet", "wall"]}
TANK = {"fluid": {"viscosity": 0.1}, "time": {"end": 1, "step": 0.05}, "boundary": WALLS}


def test_a_restored_body_on_a_spring_repeats_its_path(channel):
    """The tank holds a mass of 2, so it swings at an angular frequency of 2."""
    spring = {"y": {"mass": 1, "stiffness": 12, "start": 0.1}}
    with solver.Simulation(TANK | {"motion": spring}, channel, backend="cpu") as flow:
        flow.advance(0.5)
        middle, ends = flow.save(), []
        for _ in range(2):
            flow.restore(middle)
            flow.advance(0.5)
            ends.append(flow.boundary_values()["motion"]["y"])
    assert ends[0] == ends[1] == pytest.approx(0.1 * np.cos(2), abs=1e-5)


def test_the_vtu_file_shows_a_turned_tank_where_it_is(channel):
    """The fluid turns with the tank, by 90 degrees about a corner that moves to (3, 0)."""
    rigid = {"motion": {"x": "3*t", "angle": "90*t"}, "initial": {"u": "3 - pi/2*y", "v": "pi/2*x"}}
    result = solver.run(TANK | rigid, channel, backend="cpu")
    grid = meshio.read(max(result.folder.glob("fields-*.vtu")))
    x, y, _ = grid.points.T
    assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([2, 3, 0, 2], abs=1e-6)
    velocity = np.stack([3 - np.pi / 2 * y, np.pi / 2 * (x - 3), 0 * x], -1)
    assert grid.point_data["Velocity"] == pytest.approx(velocity, abs=1e-3)
    assert grid.point_data["Vorticity"] == pytest.approx(np.pi, abs=1e-2)
