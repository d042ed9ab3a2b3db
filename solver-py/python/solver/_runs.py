"""The commands that solve a case to its end."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import PathLike, flags, to_toml
from ._calls import Request
from ._errors import DivergenceError, Error, InputError, refuse, warn
from ._folder import Folder
from ._mesh import Mesh
from ._results import Result, Sweep


def run(
    case: PathLike | Mapping[str, Any],
    mesh: PathLike | Mesh | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    backend: str | None = None,
    device: str | int | None = None,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    """Solve a case from its start, as `solver run` does.

    Args:
        case: A TOML or INI file, or a dict with the keys of a TOML case.
        mesh: A .msh or .pyfrm file, or a `Mesh`. A case with its own `geometry` needs none.
        set: Changes to the case, such as `{"fluid.viscosity": 0.01}`.
        output: The folder of the results. By default it is a temporary one, which lasts as long
            as the result does.
        backend: "cpu" or "opencl". The default is a GPU, or else the CPU.
        device: The OpenCL device: its number, a part of its name, or "gpu".
        threads: The number of threads. The default is one for each CPU.
        resume: Go on from the newest checkpoint in `output`, such as the one that Ctrl-C leaves.
        overwrite: Replace earlier results in `output`, rather than move them to `previous-N`.
        progress: Show the command's messages and a progress bar. Warnings are always raised.
    """
    options = {"backend": backend, "device": device, "threads": threads, "overwrite": overwrite}
    folder = Folder(output, resume=resume)
    request = Request("run", case, mesh, set, output=folder.path, resume=resume, **options)
    _solve(request, folder, progress=progress)
    return Result._of_run(folder)


def stability(
    case: PathLike | Mapping[str, Any],
    mesh: PathLike | Mesh | None = None,
    *,
    modes: int | None = None,
    critical: str | None = None,
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    """Find the leading eigenvalues and modes of the steady flow, as `solver stability` does.

    Args:
        modes: How many modes to check and write; a complex pair counts as one. The default is 3.
        critical: A key, such as "constants.Re". Its value at which the flow turns unstable is
            `summary["stability"]["critical"]`.

    The other arguments are those of `run`.
    """
    options = {"modes": modes, "critical": critical, "threads": threads, "overwrite": overwrite}
    folder = Folder(output, resume=resume)
    request = Request("stability", case, mesh, set, output=folder.path, resume=resume, **options)
    _solve(request, folder, progress=progress)
    return Result._of_run(folder)


def sweep(
    case: PathLike | Mapping[str, Any],
    mesh: PathLike | Mesh | None = None,
    *,
    vary: Mapping[str, Iterable[Any]],
    stability: bool = False,
    modes: int | None = None,
    critical: str | None = None,
    jobs: int | None = None,
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    backend: str | None = None,
    device: str | int | None = None,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Sweep:
    """Solve a case for each value of one or two keys, as `solver sweep` does.

    A value that fails gets a warning and NaN in the table, unless all fail.

    Args:
        vary: The values of each key, such as `{"constants.alpha": range(11)}`.
        stability: Find the modes of each steady flow. `modes` and `critical` imply it.
        jobs: How many values are solved at once. With 1, the sweep follows one branch.

    The other arguments are those of `run` and `stability`.
    """
    if not isinstance(vary, Mapping) or not all(isinstance(v, Iterable) for v in vary.values()):
        raise refuse(f"`vary` is {vary!r}", 'give a dict, such as {"constants.Re": [20, 40]}')
    options = {"backend": backend, "device": device, "threads": threads, "overwrite": overwrite}
    folder = Folder(output, resume=resume)
    request = Request("sweep", case, mesh, set, output=folder.path, resume=resume, **options)
    request.words += flags(stability=stability, modes=modes, critical=critical, jobs=jobs)
    for key, values in vary.items():
        items = [values] if isinstance(values, str) else values
        texts = (item if isinstance(item, str) else to_toml(item, key) for item in items)
        request.words.append(f"--vary={key}={','.join(texts)}")
    try:
        _solve(request, folder, progress=progress)
    except (InputError, DivergenceError) as error:
        if request.done < 1 or not any(Sweep._of_run(folder).runs):
            raise
        warn(str(error))
    return Sweep._of_run(folder)


def _solve(request: Request, folder: Folder, *, progress: bool) -> None:
    try:
        if not request.perform(_native.Call.execute, progress=progress):
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        # Hours of work may be in the folder.
        if folder.keep():
            remedy = f"to go on, call it again with output={str(folder.path)!r}, resume=True"
            raise KeyboardInterrupt(remedy) from None
        raise
    except Error as error:
        if not isinstance(error, InputError) and request.done < 1 and folder.keep():
            raise type(error)(f"{error}\n  note: the run's files are in {folder.path}") from None
        raise


def example(name: str, folder: PathLike = ".") -> tuple[Path, Path | None]:
    """Write one of the cases that `solver example` lists. Return its path and that of any mesh.

    So `solver.run(*solver.example("cylinder"))` runs it.
    """
    case, *others = _native.write_example(name, Path(folder))
    return case, others[0] if others else None
