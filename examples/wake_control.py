"""Feedback control of a cylinder's wake at Re 60, behind Gymnasium's interface.

A sensor in the wake drives two jets, one on each side of the cylinder, until shedding dies away.

    python examples/wake_control.py
"""

import tempfile
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import solver

Vector = NDArray[np.float64]

SENSORS = [[1.0, 0.0], [2.0, 0.0]]
GAINS = np.array([-1.0, 0.0])
# Across the stream, so that one jet sucks in what the other blows out.
JET = "exp(-(x/0.15)^2)"
STEP = 0.1


class CylinderWake(gym.Env[Vector, Vector]):
    """The action is the jets' speed, and the observation is v at the sensors."""

    def __init__(self, backend: str | None = None) -> None:
        self.action_space = gym.spaces.Box(-1, 1, (1,), np.float64)
        self.observation_space = gym.spaces.Box(-5, 5, (len(SENSORS),), np.float64)
        changes = {"fluid.viscosity": 1 / 60, "time.step": STEP, "time.end": 160}
        with tempfile.TemporaryDirectory() as folder:
            case, mesh = solver.example("cylinder-short", folder)
            self.flow = solver.Simulation(case, mesh, set=changes, backend=backend)
        self.flow.advance(80)
        self.shedding = self.flow.save()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.flow.restore(self.shedding)
        return self.flow.sample(SENSORS)["v"], self.flow.forces("wall")

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        self.flow.set_boundary("wall", v=f"{action[0]} * {JET}")
        self.flow.step()
        forces = self.flow.forces("wall")
        reward = -forces["cd"] - abs(forces["cl"])
        return self.flow.sample(SENSORS)["v"], reward, False, self.flow.finished, forces

    def close(self) -> None:
        self.flow.close()


def episode(wake: CylinderWake, gains: Vector) -> float:
    """The amplitude of the lift at the end of an episode with a linear controller."""
    (sensors, _), lifts, is_over = wake.reset(), [], False
    while not is_over:
        sensors, _, _, is_over, forces = wake.step(np.clip([gains @ sensors], -1, 1))
        lifts.append(forces["cl"])
    return float(np.ptp(lifts[-100:]) / 2)


if __name__ == "__main__":
    with CylinderWake() as env:
        print(f"lift amplitude: {episode(env, 0 * GAINS):.4f} without control")
        print(f"lift amplitude: {episode(env, GAINS):.4f} with control")
