"""What a run or a sweep leaves in its folder."""

import base64
import csv
import html
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import PathLike, Table
from ._errors import InputError, refuse
from ._fields import Fields, open
from ._folder import Folder, csv_files, stamp
from ._mesh import Mesh

FORCES = ("cd", "cl", "cm")
PERIODIC_FORCES = ("cd_mean", "cl_mean", "cl_amplitude", "strouhal")
STABILITY = ("critical", "growth", "angular_frequency")


def _column(cells: Sequence[str]) -> NDArray[Any]:
    if set(cells) <= {"true", "false"} and cells:
        return np.array([cell == "true" for cell in cells])
    try:
        return np.array([np.nan if cell in ("", "-") else float(cell) for cell in cells])
    except ValueError:
        return np.array(cells)


def read_table(file: Path) -> Table:
    """A CSV file as columns. Without a header, they are named by their numbers from 0."""
    with file.open(newline="", encoding="utf-8", errors="replace") as lines:
        rows = [row for row in csv.reader(lines) if row]
    has_header = rows and _column(rows[0]).dtype != np.float64
    names = rows.pop(0) if has_header else [str(k) for k in range(len(rows[0]) if rows else 0)]
    rows = [row for row in rows if len(row) == len(names)]
    return {name: _column([row[k] for row in rows]) for k, name in enumerate(names)}


def _main_numbers(summary: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The table and the key of each number that a user would look for first."""
    main = summary.get("main") or {}
    for name, forces in ({} if main.get("leads") else summary.get("forces") or {}).items():
        keys = PERIODIC_FORCES if forces.get("regime") == "periodic" else FORCES
        yield from ((("forces", name), key) for key in keys)
    for number in main.get("numbers", []):
        suffixes = ("_average", "_amplitude") if main.get("regime") == "periodic" else ("",)
        yield from ((tuple(number["table"]), number["key"] + suffix) for suffix in suffixes)
    yield from ((("stability",), key) for key in STABILITY)


def _html_table(rows: Iterable[Iterable[object]]) -> str:
    cells = ("".join(f"<td>{html.escape(str(cell))}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


class Result:
    """A finished run. `Result(folder)` opens the results of an earlier one, or of the command.

    Attributes:
        summary: The contents of `summary.json`, as plain dicts.
        folder: The folder of the results, with `report.html`.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        file = self.folder / "summary.json"
        try:
            self.summary: dict[str, Any] = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise refuse(f"{file} cannot be read: {error}", "name a run's folder") from None
        self._stamp = stamp(file)
        self._owner: Folder | None = None

    @classmethod
    def _of_run(cls, owner: Folder) -> "Result":
        result = cls(owner.path)
        result._owner = owner
        # The next run may be given the same folder.
        _ = result.tables, result.fields
        return result

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the numbers, and reads the fields again if the folder lasts."""
        lasts = not (self._owner and self._owner.is_temporary)
        return {
            **vars(self),
            "_owner": None,
            "_fields": None,
            "_stamp": self._stamp if lasts else (),
        }

    def _check_folder(self) -> None:
        if stamp(self.folder / "summary.json") != self._stamp:
            cause = f"{self.folder} no longer holds the results of this run"
            raise refuse(cause, "give each run an `output` of its own")

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Each CSV file of the run, by its path without `.csv`, as a dict of NumPy columns.

        `pandas.DataFrame(result.tables["forces-wall"])` makes a data frame of one.
        """
        self._check_folder()
        files = csv_files(self.folder)
        own = (file for file in files if not (self._owner and self._owner.is_earlier(file)))
        return {str(file.relative_to(self.folder))[:-4]: read_table(file) for file in own}

    _fields: Fields | None = None

    @property
    def fields(self) -> Fields:
        """The last state of the flow."""
        if self._fields is None:
            self._check_folder()
            self._fields = open(_native.last_snapshot(self.folder))
        return self._fields

    @property
    def mesh(self) -> Mesh:
        """The mesh of the last state. For a run from an outline, it is the finest one."""
        self._check_folder()
        return Mesh.read(_native.mesh_of(_native.last_snapshot(self.folder)))

    @property
    def eigenvalues(self) -> NDArray[np.complex128]:
        """Growth rate + i × angular frequency of each mode that was found, from the right."""
        modes = (self.summary.get("stability") or {}).get("eigenvalues") or []
        return np.array(
            [mode["growth"] + 1j * mode["angular_frequency"] for mode in modes], complex
        )

    def open(self, name: str) -> Fields:
        """Open a snapshot in the folder, such as "fields-0003", "mode-1" or "wavemaker-1"."""
        self._check_folder()
        file = self.folder / f"{name.removesuffix('.pyfrs')}.pyfrs"
        if not file.exists():
            names = ", ".join(sorted(path.stem for path in self.folder.glob("*.pyfrs")))
            raise refuse(f"the results hold no snapshot `{name}`", f"use one of: {names}")
        return open(file)

    def _numbers(self) -> dict[str, str]:
        texts = {}
        for path, key in _main_numbers(self.summary):
            table = self.summary
            for name in path:
                table = table.get(name) or {}
            value, error = table.get(key), table.get(f"{key}_error")
            if value is not None:
                bar = "" if error is None else f" ± {error:.1e}"
                texts[".".join([*path, key])] = f"{value:.6g}{bar}"
        return texts

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("status", self.summary["status"]), *self._numbers().items()]
        for name, forces in (self.summary.get("forces") or {}).items():
            rows += [(f"forces.{name}.regime", "unsettled")] * (forces["regime"] == "unsettled")
        return rows + [("warning", text) for text in self.summary.get("warnings", [])]

    def __repr__(self) -> str:
        return "\n  ".join(["solver.Result", *(f"{key}: {text}" for key, text in self._rows())])

    def _repr_html_(self) -> str:
        try:
            png = base64.b64encode(self.fields._repr_png_()).decode()
        except InputError:
            return _html_table(self._rows())
        return f'{_html_table(self._rows())}<img alt="the flow" src="data:image/png;base64,{png}">'


class Sweep:
    """A finished sweep. `Sweep(folder)` opens the results of an earlier one, or of the command.

    Attributes:
        table: `sweep.csv` as a dict of NumPy columns: the varied keys, and the summaries' numbers,
            such as "forces.wall.cd". `pandas.DataFrame(sweep.table)` makes a data frame.
        runs: The `Result` of each row, or None where the run did not finish.
        folder: The folder of the results, with `report.html`.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        if not (file := self.folder / "sweep.csv").is_file():
            raise refuse(f"there is no {file}", "name a sweep's folder")
        self.table = read_table(file)
        self.runs = [
            Result(self.folder / name) if status == "finished" else None
            for name, status in zip(self.table["folder"], self.table["status"], strict=True)
        ]
        self._owner: Folder | None = None

    @classmethod
    def _of_run(cls, owner: Folder) -> "Sweep":
        sweep = cls(owner.path)
        sweep._owner = owner
        for run in filter(None, sweep.runs):
            run._owner = owner
        return sweep

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_owner": None}

    def _rows(self) -> list[list[str]]:
        keys = list(self.table)[: list(self.table).index("status") + 1]
        numbers = [run._numbers() if run else {} for run in self.runs]
        names = list({name: None for row in numbers for name in row})
        cells = ([str(self.table[key][k]) for key in keys] for k in range(len(numbers)))
        rows = zip(cells, numbers, strict=True)
        return [keys + names, *(own + [row.get(name, "") for name in names] for own, row in rows)]

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        return _html_table(self._rows())
