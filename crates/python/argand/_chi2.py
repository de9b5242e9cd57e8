"""The fits that take no events: of spectra, of two-body branching fractions and of lattice correlators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Union

from . import _native
from ._fit import Fit
from ._inputs import Inputs, PathLike
from ._messages import DoubtWarning, InputError, UntrustedFitWarning, warn
from ._model import Model, Source
from ._results import Figure, Result, to_html
from ._running import job, names, optional_count

JsonSource = Union[PathLike, Mapping[str, Any]]


class Chi2Report(Result):
    """This is what `fit_spectra`, `two_body`, `lattice` or `slices` found, with the keys of its `result.json`.

    Attributes:
        trusted: whether its values and errors can be quoted as they stand.
        model: the model at the fitted values after a fit to spectra, and otherwise `None`.
    """

    def __init__(self, native: _native.Chi2Report) -> None:
        super().__init__(native.answer(), map(Figure, native.figures()))
        self._engine = native
        self.trusted: bool = native.is_trusted()
        model = native.model()
        self.model: Model | None = None if model is None else Model._of(model)

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Writes the folder that the command would. With `force` it may replace an earlier result."""
        self._engine.write(job(), out, force)

    def _repr_html_(self) -> str:
        # The engine's report holds the warnings and the figures already.
        return to_html(self._html)


def _concluded(work: Callable[[], _native.Chi2Report], out: PathLike | None, force: bool) -> Chi2Report:
    """Checks the folder, does the work, saves what it found and warns of what is doubtful."""
    if out is not None:
        _native.Chi2Report.check_destination(out, force)
    report = Chi2Report(work())
    if out is not None:
        report.save(out, force=force)
    warn(report.warnings, DoubtWarning if report.trusted else UntrustedFitWarning)
    return report


def fit_spectra(
    model: Source, table: JsonSource, *, starts: int | None = None, out: PathLike | None = None, force: bool = False
) -> Chi2Report:
    """Fits a semileptonic model to binned spectra, a branching fraction and form-factor points.

    Args:
        model: a `Model`, or what `Model` takes.
        table: the table's file, or a dict with its keys.
        starts: the starting phases of the free couplings; by default 8.
        out: a folder to save the result to, which is checked first.
        force: whether that may replace an earlier result.
    """
    inputs = Inputs()
    engine = (model if isinstance(model, Model) else Model(model))._engine
    table_name = inputs.document("table", table)
    start_count = optional_count("starts", starts)
    return _concluded(lambda: _native.fit_spectra(inputs.job(), engine, table_name, start_count), out, force)


def two_body(
    table: JsonSource,
    *,
    scheme: str | None = None,
    scale: float | None = None,
    starts: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    carry: Fit | PathLike | None = None,
    component: str | None = None,
    mode: str | None = None,
    three_body: tuple[float, float] | None = None,
    vector_decay: tuple[float, float] = (1.0, 0.0),
    out: PathLike | None = None,
    force: bool = False,
) -> Chi2Report:
    """Fits topological amplitudes to a table of two-body branching fractions, and predicts the other modes.

    Args:
        table: the table's file, a dict with its keys, `two_body_pp` or `two_body_pv`.
        scheme: `zero_width`, `loop`, `spectral_fixed`, `spectral_barrier`, or by default `spectral_running`.
        scale: the loop scheme's scale in GeV; by default 1.
        starts: the random starts; by default 500.
        draws: the refits of fluctuated tables, for the spread of the predictions; by default 200.
        seed: for the starts and the draws.
        carry: a Dalitz fit, or its folder, from which one mode's measurement is taken.
        component: the component or group of that fit.
        mode: the mode that it measures, as in `D0 -> K- rho+`.
        three_body: the fitted decay's branching fraction and its error, from 0 to 1.
        vector_decay: the vector's branching fraction to its two daughters, and its error.
        out: a folder to save the result to, which is checked first.
        force: whether that may replace an earlier result.
    """
    inputs = Inputs()
    name = inputs.document("table", table)
    native = _native.TwoBodyTable(inputs.job(), name)
    if carry is not None and component is not None and mode is not None and three_body is not None:
        fit = carry if isinstance(carry, Fit) else Fit(carry)
        native = native.carry(mode, fit._engine, component, three_body, vector_decay)
    elif any(argument is not None for argument in (carry, component, mode, three_body)):
        raise InputError("carry: a measurement needs `carry`, `component`, `mode` and `three_body`; give all four")
    start_count = optional_count("starts", starts)
    draw_count = optional_count("draws", draws)
    return _concluded(lambda: native.fit(job(seed=seed), scheme, scale, start_count, draw_count), out, force)


def lattice(manifest: JsonSource | None = None, *, out: PathLike | None = None, force: bool = False) -> Chi2Report:
    """Finds the form factor and the widths of Ds* → Ds γ* from lattice correlators.

    Args:
        manifest: the file that lists the ensembles and their correlators, its folder, or a dict with its keys. By
            default the analysis starts from the published tables.
        out: a folder to save the result to, which is checked first.
        force: whether that may replace an earlier result.
    """
    inputs = Inputs()
    name = inputs.optional_document("manifest", manifest)
    return _concluded(lambda: _native.lattice(inputs.job(), name), out, force)


def synthesise_correlators(
    out: PathLike,
    *,
    ensembles: str | Iterable[str] = (),
    configurations: int | None = None,
    box_fm: float | None = None,
    poles: bool = False,
    seed: int | None = None,
    force: bool = False,
) -> Result:
    """Writes correlators with a known form factor. The result holds their `manifest` and each `true_v_eff_0`.

    Args:
        out: the folder to write.
        ensembles: any of `C24P29`, `C32P30` and `C48P32`; by default the first.
        configurations: the gauge configurations of each ensemble; by default 50.
        box_fm: the side of the box; by default 3.4 fm.
        poles: whether the form factor is a φ and a J/ψ pole, and not the published polynomial.
        seed: for the noise.
        force: whether this may replace earlier correlators.
    """
    count = optional_count("configurations", configurations)
    return Result(_native.synthesise_correlators(job(seed=seed), (out, force), names(ensembles), count, box_fm, poles))
