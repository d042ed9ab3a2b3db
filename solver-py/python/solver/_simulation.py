"""A case that the caller steps, steers and reads."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import PathLike, Table, as_points, as_rows, as_table, to_toml
from ._calls import Request, end_daemon_if_exiting, interruptibly, open_simulations
from ._errors import Error, warn
from ._fields import Fields
from ._mesh import Mesh

# A step that takes less runs on the caller's thread, as a change of threads would slow it down.
QUICK_SECONDS = 0.05


class State:
    """A state of a `Simulation` with its boundary values, in the host's memory."""

    def __init__(self, native: _native.State) -> None:
        self._native = native

    @property
    def time(self) -> float:
        """The time at which it was saved."""
        return self._native.time()


class Simulation:
    """A case that is set up at its initial state, to be stepped. It writes no files.

    The arguments mean what they do in `run`. The device is released by `close`, at the end of a
    `with` block, once the object is gone, or at the interpreter's exit.

    Attributes:
        backend: "cpu" or "opencl".
        device: The name of the device or the processor.
    """

    def __init__(
        self,
        case: PathLike | Mapping[str, Any],
        mesh: PathLike | Mesh | None = None,
        *,
        set: Mapping[str, Any] | None = None,
        backend: str | None = None,
        device: str | int | None = None,
        threads: int | None = None,
    ) -> None:
        request = Request("run", case, mesh, set, backend=backend, device=device, threads=threads)
        request.perform(self._set_up, progress=False)
        self.backend, self.device = self._native.hardware()
        self._variables = self._native.variables()
        self._probes: dict[str, Any] = {}
        self._is_quick = False
        self._request, self._stepping = request, threading.RLock()

    def _set_up(self, call: _native.Call) -> None:
        self._native = call.simulation()
        open_simulations.add(self)

    @property
    def time(self) -> float:
        """The time of the state."""
        return self._native.time()

    @property
    def finished(self) -> bool:
        """Whether the case's end time, or its steady state, is reached."""
        return self._native.is_finished()

    def set_boundary(self, name: str, /, **values: float | str | Mapping[str, float | str]) -> None:
        """Give a boundary new values, which the next `step` or `advance` leads to.

            simulation.set_boundary("wall", u="-0.5*y", v="0.5*x")

        The keys are the case file's: p, u, v, flow_rate, and the names of scalars. Each value is
        a number, or an expression in x, y, t and the case's constants and tables.
        """
        keys = ("flow-rate" if key == "flow_rate" else key for key in values)
        pairs = zip(keys, values.values(), strict=True)
        self._native.set_boundary(name, [(key, to_toml(value, key)) for key, value in pairs])

    def step(self) -> None:
        """Take one time step, over which any new boundary values are reached.

        A steady case is solved, and after `set_boundary` solved again.
        """
        self._go(None, False)

    def advance(self, duration: float, *, ramp: bool = False) -> None:
        """Step on for a `duration`, or to the case's end if that comes first.

        New boundary values are reached in the first of fixed steps, or at once with automatic
        ones, and are then held. With `ramp`, they are reached linearly over the whole duration.
        Fixed steps must fit into it exactly.
        """
        self._go(duration, ramp)

    def _go(self, duration: float | None, ramp: bool) -> None:
        try:
            with self._stepping:
                self._take_steps(duration, ramp)
        except Error as error:
            raise self._request.reworded_error(error) from None
        finally:
            end_daemon_if_exiting()

    def _take_steps(self, duration: float | None, ramp: bool) -> None:
        self._native.plan(duration, ramp)
        goes_on = True
        while goes_on:
            began = time.perf_counter()
            if self._is_quick:
                goes_on, warnings = self._native.step()
            else:
                goes_on, warnings = interruptibly(self._native.step, self._native.stop)
            self._is_quick = time.perf_counter() - began < QUICK_SECONDS
            for text in warnings:
                warn(self._request.reworded(text))

    def forces(self, name: str) -> dict[str, float]:
        """The coefficients "cd", "cl" and "cm" of a table [forces.NAME] or of a wall.

        Their parts are "cd_pressure", "cd_viscous", and so on.
        """
        return dict(self._native.forces(name))

    def boundary_values(self) -> dict[str, Any]:
        """The numbers on the boundaries, under the keys that they have in a run's summary.

        These are "boundaries", with each one's pressure, flow rate and scalars, and any
        "pressure_drop", "drive" and "motion". A number that is undefined is NaN.
        """
        root: dict[str, Any] = {}
        for (*path, key), value in self._native.boundary_values():
            table = root
            for name in path:
                table = table.setdefault(name, {})
            table[key] = value
        return root

    def probes(self, name: str) -> Table:
        """`sample` at the points of the case's table [probes.NAME]. It gives no gradients."""
        if name not in self._probes:
            self._probes[name] = self._native.probe_points(name)
        return self.sample(self._probes[name])

    def sample(self, points: ArrayLike) -> Table:
        """The arrays "x", "y", "p", "u", "v" and any scalars at `points`; NaN outside the fluid.

        Only the elements that hold the points leave the device. For many points, use `fields`.
        """
        array = as_points(points)
        return as_table(array, self._variables, self._native.sample(as_rows(array)))

    @property
    def fields(self) -> Fields:
        """A copy of the whole state."""
        return Fields(self._native.fields())

    def save(self) -> State:
        """Save the state, the time scheme's history and the boundary values, in memory."""
        return State(self._native.save())

    def restore(self, state: State) -> None:
        """Go back to a `state` that this simulation, or another of the same case, has saved."""
        with self._stepping:
            self._native.restore(state._native)
        self._is_quick = False

    def close(self) -> None:
        """Release the device. A second call does nothing."""
        open_simulations.discard(self)
        self._native.close()

    def __enter__(self) -> "Simulation":  # noqa: PYI034 - Python 3.10 has no Self
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = f"at t = {self.time:g}" if self in open_simulations else "closed"
        return f"<solver.Simulation {state}, on {self.backend}: {self.device}>"
