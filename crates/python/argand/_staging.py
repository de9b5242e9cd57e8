"""Objects in memory as temporary files, so that the engine reads and checks them as it does any other."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from ._messages import STAGING_PREFIX, InputError, WriteError
from ._native import embedded_names
from ._running import names

PathLike = Union[str, "os.PathLike[str]"]
Columns = dict[str, NDArray[np.float64]]
Sample = Any
"""A path or a list of paths; a NumPy array or a mapping of arrays; or a pandas, Polars or Arrow table."""

# The keys of an analysis file that hold a sample, and those that hold a model.
_SAMPLE_KEYS = {"data", "mc", "gen_mc", "background", "sample", "path"}
_MODEL_KEYS = {"model", "mc_model", "conjugate_model"}
# Those that may name a column, where an array is easily given instead.
_COLUMN_KEYS = {"weight", "charge", "cut", "veto", "purity", "mc_density", "background_column"}


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def to_json(argument: str, value: Any) -> str:
    """JSON on one line. NumPy's numbers and arrays, paths and any mappings may stand in `value`."""

    def plain(other: Any) -> Any:
        if isinstance(other, (np.ndarray, np.generic)):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if isinstance(other, Mapping):
            return dict(other)
        raise TypeError(f"it holds a {type(other).__name__}")

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument}: {error}; use finite numbers, text, lists and dicts") from None


def to_keys(keys: Mapping[str, Any]) -> dict[str, str]:
    """Keyword arguments, each as JSON."""
    for key in _COLUMN_KEYS & keys.keys():
        if getattr(keys[key], "shape", ()):
            raise InputError(f"{key}: this takes no array; add the array to the sample as a column, and name that here")
    return {key: to_json(key, value) for key, value in keys.items()}


def _is_model(value: object) -> bool:
    return hasattr(value, "with_values") or isinstance(value, Mapping) and bool({"decay", "extends"} & value.keys())


def _is_instance(value: object, library: str, *classes: str) -> bool:
    """Imports nothing: whoever holds one of a library's objects has imported it."""
    return library in sys.modules and isinstance(value, tuple(getattr(sys.modules[library], own) for own in classes))


def _array(column: Any) -> NDArray[Any]:
    """Missing values become NaN. Other things than numbers become empty text, which the engine refuses if needed."""
    if np.ma.isMaskedArray(column) and column.dtype.names is None:
        return np.ma.filled(column.astype(float), np.nan)
    try:
        array = np.asarray(column)
        if array.dtype.hasobject:
            values = column.to_numpy(object, na_value=np.nan) if _is_instance(column, "pandas", "Series") else array
            return np.array(values.tolist(), dtype=float)
    except (TypeError, ValueError):
        return np.zeros(len(column), dtype="U1")
    return array


def _write_columns(path: Path, columns: Any) -> None:
    if not len(columns.keys()):
        raise InputError(f"{path.stem}: there are no columns; give the particles' momenta")
    # `numpy.savez` cannot store a column that is named like one of its arguments.
    with zipfile.ZipFile(path, "w") as archive:
        for name, column in columns.items():
            if f"{name}.npy" in archive.namelist():
                raise InputError(f"{path.stem}: two columns are called `{name}`; rename or drop one")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, _array(column), allow_pickle=False)


def _write_arrow(path: Path, table: Any) -> None:
    try:
        import pyarrow

        batches = pyarrow.RecordBatchReader.from_stream(table)
    except (ImportError, ValueError) as error:
        raise InputError(f"{path.stem}: {error}; give a whole table, with pyarrow installed") from error
    with pyarrow.ipc.new_stream(os.fspath(path), batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _remove(folder: Path, process: int) -> None:
    # A forked child shares its parent's files.
    if os.getpid() == process:
        shutil.rmtree(folder, ignore_errors=True)


class Staging:
    """A temporary folder that lasts as long as this object, or to the end of a `with` block.

    Each file is named after the argument that it holds, which is the name that messages then show.
    """

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX))
        self._remove = weakref.finalize(self, _remove, self.folder, os.getpid())
        self._staged: dict[int, tuple[object, str]] = {}

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *_: object) -> None:
        self._remove()

    def files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    def document(self, argument: str, value: Any) -> str:
        """The path of a JSON file: `value` itself if it is one, and otherwise a new file that holds it."""
        if is_path(value):
            return str(os.fspath(value))
        if hasattr(value, "to_dict"):
            value = value.to_dict()
        if isinstance(value, Mapping) and is_path(value.get("extends")) and os.path.exists(value["extends"]):
            value = {**value, "extends": os.path.abspath(value["extends"])}
        text = to_json(argument, value)
        # Data sets share their parameters if they name one file.
        same = (path for path in self.folder.glob("*.json") if path.read_text() == text)
        path = next(same, self.folder / f"{argument}.json")
        path.write_text(text)
        return str(path)

    def optional_document(self, argument: str, value: Any) -> str | None:
        return None if value is None else self.document(argument, value)

    def paths(self, argument: str, sample: Sample) -> list[str]:
        """The files that hold a sample. One object is written once, so that data sets can share it."""
        if is_path(sample):
            return [os.fspath(sample)]
        if isinstance(sample, (list, tuple)) and sample and all(map(is_path, sample)):
            return [os.fspath(path) for path in sample]
        if id(sample) not in self._staged:
            try:
                self._staged[id(sample)] = sample, str(self._write(argument, sample))
            except OSError as error:
                remedy = "free some space there, point TMPDIR elsewhere, or give a file"
                raise WriteError(f"{argument}: cannot be copied to {self.folder.parent}: {error}; {remedy}") from error
        return [self._staged[id(sample)][1]]

    def _write(self, argument: str, sample: Sample) -> Path:
        npy, npz, arrow = (self.folder / f"{argument}.{extension}" for extension in ("npy", "npz", "arrow"))
        if isinstance(sample, np.ndarray):
            np.save(npy, _array(sample), allow_pickle=False)
            return npy
        if isinstance(sample, Mapping) or _is_instance(sample, "pandas", "DataFrame"):
            _write_columns(npz, sample)
            return npz
        if _is_instance(sample, "polars", "DataFrame", "LazyFrame"):
            sample.lazy().collect().write_ipc(arrow, compression="uncompressed")
        elif hasattr(sample, "__arrow_c_stream__"):
            _write_arrow(arrow, sample)
        else:
            raise InputError(
                f"{argument}: a {type(sample).__name__} is not a sample; give a path or a list of paths, a NumPy "
                "array, a dict of arrays, or a pandas, Polars or Arrow table"
            )
        return arrow

    def source(self, argument: str, sample: Sample, reading: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
        """A sample outside an analysis, with the keys that say how it is read."""
        if isinstance(sample, Mapping) and "path" in sample:
            # As in an analysis, cuts and vetoes from both places add up.
            both = {
                key: names(sample[key]) + names(reading[key])
                for key in ("cut", "veto")
                if sample.get(key) and reading.get(key)
            }
            reading = {**sample, **reading, **both}
            sample = reading.pop("path")
        return self.paths(argument, sample), to_keys(reading)

    def keys(self, keys: Mapping[str, Any], within: str = "") -> dict[str, Any]:
        """Keys of an analysis file, with a file in place of each sample and model that is in memory."""
        return {key: self._value(key, value, within) for key, value in keys.items()}

    def _value(self, key: str, value: Any, within: str) -> Any:
        argument, is_mapping = within + key, isinstance(value, Mapping)
        if value is None:
            return None
        if key in _MODEL_KEYS or (key == "background" and _is_model(value)):
            return self.document(argument, value)
        if key in _SAMPLE_KEYS and not (is_mapping and "path" in value):
            paths = self.paths(within[:-1] if key == "path" else argument, value)
            return paths if len(paths) > 1 else paths[0]
        if is_mapping and key in (*_SAMPLE_KEYS, "tag"):
            return self.keys(value, f"{argument}.")
        if key in ("datasets", "backgrounds") and isinstance(value, (list, tuple)):
            numbered = enumerate(value, start=1)
            return [self.keys(own, f"{argument}.{n}.") if isinstance(own, Mapping) else own for n, own in numbered]
        return value

    def variations(self, sources: Any) -> str:
        """The path of a file of `systematics`. Its own paths would start at it, so they are made absolute."""
        if is_path(sources):
            return str(os.fspath(sources))
        files = _SAMPLE_KEYS | _MODEL_KEYS | {"shape"}

        def anchored(value: Any, key: str, within: str) -> Any:
            if isinstance(value, (list, tuple)):
                return [anchored(own, key, f"{within}{n}.") for n, own in enumerate(value, start=1)]
            if isinstance(value, Mapping) and (key not in _SAMPLE_KEYS or "path" in value):
                return {inner: anchored(own, inner, within) for inner, own in value.items()}
            if key not in files or value is None or (isinstance(value, str) and value in embedded_names()):
                return value
            return os.path.abspath(self._value(key, value, within))

        return self.document("variations", {"systematics": anchored(sources, "", "variations.")})

    def release(self) -> None:
        """Lets go of the objects that were written, which may be large."""
        self._staged.clear()


def read_columns(path: Path) -> Columns:
    with np.load(path) as archive:
        return dict(archive)
