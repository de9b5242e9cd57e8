"""Other programs' models in, and ours out."""

from __future__ import annotations

from collections.abc import Mapping

from . import _native
from ._fit import Fit
from ._inputs import PathLike
from ._messages import InputError, warn
from ._model import Model, Source
from ._results import Answer, Result, warned
from ._running import job


class ImportedModel(Result):
    """This says what `import_model` has carried over, with the keys that the command `import` prints.

    Attributes:
        model: the model, which has the intensities of its source.
    """

    def __init__(self, answer: Answer, model: _native.Model) -> None:
        super().__init__(answer)
        self.model = Model._of(model)


def import_model(
    file: PathLike,
    *,
    out: PathLike | None = None,
    analysis: PathLike | None = None,
    force: bool = False,
    parameters: PathLike | None = None,
    cartesian: bool = False,
    mass: Mapping[str, float] | None = None,
    lineshape: Mapping[str, str] | None = None,
    event_type: str | None = None,
    distribution: str | None = None,
) -> ImportedModel:
    """Reads a model of TF-PWA, of AmpGen or in the amplitude-serialization format, as the command `import` does.

    Args:
        file: TF-PWA's `config.yml`, AmpGen's options, or an amplitude-serialization file.
        out: a model file to write.
        analysis: an analysis file to write beside `out`, with the samples that the source names.
        force: whether those may replace earlier files.
        parameters: TF-PWA's JSON file of values.
        cartesian: whether a script made TF-PWA's couplings real and imaginary parts.
        mass: the masses that TF-PWA would take from the data, in GeV and by name. `$top` names the parent.
        lineshape: a formula for each of TF-PWA's `model`s that a script defines.
        event_type: AmpGen's parent and final state, such as `D0 K0S0 pi+ pi-`, if the options lack them.
        distribution: the one of a serialization file's several distributions that is wanted.
    """
    if analysis is not None and out is None:
        raise InputError("analysis: an analysis file names its model's file; give `out` too")
    keys: dict[str, object] = {
        "parameters": parameters,
        "cartesian": cartesian,
        "masses": list((mass or {}).items()),
        "lineshapes": list((lineshape or {}).items()),
        "event_type": event_type,
        "distribution": distribution,
    }
    imported = ImportedModel(*_native.import_model(job(), file, keys, None if out is None else (out, force), analysis))
    warn(imported.warnings)
    return imported


def _folder_of(source: Source | Fit) -> PathLike:
    folder = source.folder if isinstance(source, Fit) else source
    if folder is None or isinstance(folder, (Model, Mapping)):
        raise InputError("HEPData takes a fit with its studies; give a fit's folder, or a fit that is saved")
    return folder


def _model_of(source: Source | Fit) -> Model:
    if not isinstance(source, Fit):
        return source if isinstance(source, Model) else Model(source)
    if len(source.models) > 1:
        raise InputError(f"this fit has the models {list(source.models)}; export one of its `models`")
    return source.model


def export(source: Source | Fit, *, to: str, out: PathLike, force: bool = False) -> Result:
    """Writes a model or a fit for another program, as the command `export` does. The result lists the `files`.

    Args:
        source: a model, or a fit. HEPData needs a fit that has a folder.
        to: `serialization`, `evtgen` or `hepdata`.
        out: a `.json` file, a folder or a `.zip` file, for those three.
        force: whether this may replace earlier files.
    """
    if to == "hepdata":
        return warned(Result(_native.export_hepdata(job(), _folder_of(source), (out, force))))
    writers = {"serialization": _native.export_serialization, "evtgen": _native.export_evtgen}
    if to not in writers:
        raise InputError(f"to: {to!r} is not a format; choose serialization, evtgen or hepdata")
    return warned(Result(writers[to](job(), _model_of(source)._engine, (out, force))))
