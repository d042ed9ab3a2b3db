"""Calls into the solver: their messages, their progress bar, Ctrl-C and the interpreter's exit."""

import atexit
import os
import re
import sys
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import Any, TypeVar

from . import _native
from ._arguments import PathLike, flags, leaves, to_toml
from ._errors import Error, refuse, warn
from ._mesh import Mesh

T = TypeVar("T")

POLL_SECONDS = 0.1
LOG_SECONDS = 10.0
BAR_WIDTH = 20

# What the solver calls a case that is a dict.
DICT_NAME = "case.toml"

# The work in hand, with the function that stops each.
_running: dict[Future[Any], Callable[[], None]] = {}
os.register_at_fork(after_in_child=_running.clear)
# All that holds a device, and has a method `close`.
open_simulations: weakref.WeakSet[Any] = weakref.WeakSet()
_exiting = threading.Event()


@atexit.register
def _shut_down() -> None:
    """Stop all work, and release each device while its driver is still loaded."""
    _exiting.set()
    for future, stop in list(_running.items()):
        stop()
        wait([future])
    try:
        for simulation in list(open_simulations):
            simulation.close()
    finally:
        _native.begin_exit()


def end_daemon_if_exiting() -> None:
    """End a daemon thread whose work the exit has stopped, without a traceback."""
    if _exiting.is_set() and threading.current_thread() is not threading.main_thread():
        raise SystemExit


def interruptibly(
    work: Callable[[], T], stop: Callable[[], None], poll: Callable[[], None] = lambda: None
) -> T:
    """Do `work` on a thread of its own, as Python handles signals only between its own steps."""
    future: Future[T] = Future()

    def target() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - the caller raises it
            future.set_exception(error)
        finally:
            _running.pop(future, None)

    _running[future] = stop
    if _exiting.is_set():
        # No thread can start now. A later exit handler does its own work, and a daemon none.
        future.set_exception(SystemExit())
        end_daemon_if_exiting()
        return work()
    threading.Thread(target=target, daemon=True).start()
    try:
        while not wait([future], POLL_SECONDS).done:
            poll()
    except BaseException:
        stop()
        wait([future])
        raise
    end_daemon_if_exiting()
    poll()
    return future.result()


def _mend_environment() -> None:
    """Some OpenCL loaders cut this list in place, which hides drivers from child processes."""
    if drivers := os.environ.get("OCL_ICD_FILENAMES"):
        os.putenv("OCL_ICD_FILENAMES", drivers)


class Display:
    """Shows messages on standard error, above a bar if someone is watching."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = ""
        self._next_line = time.monotonic() + LOG_SECONDS

    def write(self, text: str) -> None:
        """Write `text` in place of the bar."""
        blank = f"\r{' ' * len(self._bar)}\r" if self._bar else ""
        self._bar = ""
        print(blank + text, end="", file=sys.stderr, flush=True)

    def progress(self, done: float, line: str) -> None:
        if self._is_live:
            bar = f"{'█' * round(done * BAR_WIDTH):░<{BAR_WIDTH}} {line}"
            self._bar = bar.ljust(len(self._bar))
            print(f"\r{self._bar}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LOG_SECONDS
            self.write(line + "\n")


class Request:
    """A command with its case and its mesh."""

    def __init__(
        self,
        command: str,
        case: PathLike | Mapping[str, Any],
        mesh: PathLike | Mesh | None,
        changes: Mapping[str, Any] | None,
        **options: object,
    ) -> None:
        if not isinstance(case, str | os.PathLike | Mapping):
            raise refuse(f"the case is a {type(case).__name__}", "give a path or a dict")
        if not isinstance(mesh, str | os.PathLike | Mesh | None):
            remedy = "give a path or a solver.Mesh, such as solver.Mesh.from_meshio(mesh)"
            raise refuse(f"the mesh is a {type(mesh).__module__}.{type(mesh).__name__}", remedy)
        if not isinstance(changes, Mapping | None):
            raise refuse(f"`set` is {changes!r}", 'give a dict, such as {"fluid.viscosity": 0.01}')
        self.words = [command, *flags(**options)]
        for key, value in (changes or {}).items():
            # An INI file's values have no quotes.
            is_ini = not isinstance(case, Mapping) and not os.fspath(case).lower().endswith(".toml")
            text = value if is_ini and isinstance(value, str) else to_toml(value, key)
            self.words.append(f"--set={key}={text}")
        self._case, self._mesh = case, mesh
        self._lines = list(leaves(case)) if isinstance(case, Mapping) else []
        self._mesh_folder = ""
        # The share of the work that is done.
        self.done = 0.0

    def perform(self, work: Callable[[_native.Call], T], *, progress: bool) -> T:
        """Do `work` on the call, while its messages are shown and its warnings are raised."""
        display = Display() if progress else None
        with ExitStack() as stack:
            call = self._call(stack)
            stack.callback(_mend_environment)
            if display:
                stack.callback(display.write, "")
            try:
                return interruptibly(
                    lambda: work(call), call.stop, lambda: self._pass_on(call, display)
                )
            except Error as error:
                raise self.reworded_error(error) from None

    def reworded_error(self, error: Error) -> Error:
        return type(error)(self.reworded(str(error)))

    def _call(self, stack: ExitStack) -> _native.Call:
        files = [DICT_NAME if isinstance(self._case, Mapping) else os.fspath(self._case)]
        if isinstance(self._mesh, Mesh):
            file = stack.enter_context(self._mesh._file())
            files, self._mesh_folder = [str(file), *files], f"{file.parent}/"
        elif self._mesh is not None:
            files = [os.fspath(self._mesh), *files]
        text = "".join(line for _, line in self._lines) if isinstance(self._case, Mapping) else None
        return _native.Call([*self.words, "--", *files], text)

    def _pass_on(self, call: _native.Call, display: Display | None) -> None:
        for text, done in call.events():
            if done is not None:
                self.done = done
                if display:
                    display.progress(done, text)
            elif text.startswith("warning: "):
                if display:
                    display.write("")
                warn(self.reworded(text.removeprefix("warning: ").rstrip()))
            elif display:
                display.write(self.reworded(text))

    def reworded(self, message: str) -> str:
        """The `message`, with the keys of a dict in place of its lines of TOML."""

        def keys(match: re.Match[str]) -> str:
            path = self._lines[min(int(match[1]), len(self._lines)) - 1][0] if match[1] else ()
            return "case" + "".join(f'["{key}"]' for key in path)

        if isinstance(self._case, Mapping):
            message = re.sub(rf"{re.escape(DICT_NAME)}(?::(\d+))?", keys, message)
        return message.replace(self._mesh_folder, "").replace("command line, ", "set ")
