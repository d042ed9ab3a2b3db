"""The folder of a run's results."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

from ._arguments import PathLike
from ._errors import refuse


def stamp(file: Path) -> tuple[int, int, int] | None:
    """What changes when `file` is written."""
    status = file.stat() if file.is_file() else None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


def csv_files(folder: Path) -> list[Path]:
    """Those in `folder` and in the folders just below it, but for earlier results."""
    inner = (file for file in folder.glob("[!.]*/*.csv") if not file.match("previous-*/*"))
    return sorted(file for file in [*folder.glob("*.csv"), *inner] if file.is_file())


def _remove(path: Path, owner: int) -> None:
    # A forked process has a copy of the object, but not the right to the folder.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


class Folder:
    """The given folder, or else a temporary one that goes with this object."""

    def __init__(self, path: PathLike | None, *, resume: bool) -> None:
        if path is None and resume:
            raise refuse("`resume` needs the folder of the earlier run", "give it as `output`")
        self.path = Path(tempfile.mkdtemp(prefix="solver-") if path is None else path).absolute()
        self._removal = weakref.finalize(self, _remove, self.path, os.getpid())
        if path is not None:
            self._removal.detach()
        self._earlier = {} if resume else {file: stamp(file) for file in csv_files(self.path)}

    @property
    def is_temporary(self) -> bool:
        return self._removal.alive

    def keep(self) -> bool:
        """Make the folder last if it holds results, and return whether it does."""
        has_results = any(self.path.glob("[!.]*"))
        if has_results:
            self._removal.detach()
        return has_results

    def is_earlier(self, file: Path) -> bool:
        """Whether `file` is as it was before the run."""
        return self._earlier.get(file) == stamp(file)
