"""High-order 2D incompressible flow on GPUs and CPUs.

    result = solver.run("case.toml", mesh="mesh.msh", set={"constants.Re": 100})
    result.summary["forces"]["wall"]["cd"]
    result.fields.sample([[2.0, 0.0]])["u"]

`run`, `sweep` and `stability` do what the commands of those names do. A `Simulation` is stepped
by the caller, `open` reads a snapshot, and a `Mesh` is made from arrays or by meshio.
"""

import importlib
from typing import TYPE_CHECKING

from ._errors import DeviceError, DivergenceError, Error, InputError, SolverWarning
from ._native import VERSION

__version__: str = VERSION

__all__ = [
    "DeviceError",
    "DivergenceError",
    "Error",
    "Fields",
    "Figure",
    "InputError",
    "Mesh",
    "Result",
    "Simulation",
    "SolverWarning",
    "State",
    "Sweep",
    "example",
    "open",
    "run",
    "stability",
    "sweep",
]

if TYPE_CHECKING:
    from ._fields import Fields, Figure, open
    from ._mesh import Mesh
    from ._results import Result, Sweep
    from ._runs import example, run, stability, sweep
    from ._simulation import Simulation, State
else:
    # The `solver` command must not import NumPy, whose threads would take the job's signals.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'solver' has no attribute {name!r}")
        for part in ("_fields", "_mesh", "_results", "_runs", "_simulation"):
            found = vars(importlib.import_module(f"solver.{part}"))
            globals().update({key: found[key] for key in __all__ if key in found})
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
