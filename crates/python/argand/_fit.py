"""A finished fit, its folder and its studies."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._histograms import Projections
from ._inputs import Inputs, PathLike, Sample
from ._messages import DoubtWarning, InputError, UntrustedFitWarning, warn
from ._model import Model
from ._results import Estimate, Figure, Fractions, Result, curve, estimate, number, studied, to_html, warned
from ._running import count, job, names, optional_count


class Fit:
    """A finished fit. `argand.fit` makes one, and `Fit(folder)` reads one that it or the command saved.

    Attributes:
        result: all of `result.json`.
        status: `converged`, `at_bound`, `flat_direction`, `selections_differ` or `not_converged`.
        trusted: whether its values and errors can be quoted as they stand.
        nll: the negative log-likelihood at the minimum.
        parameters: the free ones by their names, in the order of the covariances.
        covariance: from the data's statistics.
        covariance_mc: from the finite MC.
        covariance_total: their sum, with the part from the samples of any learned backgrounds.
        models: each distinct model at the fitted values, by the name of its first data set.
        model: the first of them.
        notes: the choices that were made for you, such as how a sample's columns were understood.
    """

    _saved: tuple[Path, _native.Fit] | None

    def __init__(self, folder: PathLike) -> None:
        path = Path(folder).absolute()
        self._adopt(_native.Fit.open(job(), path), [])
        self._was_read = True
        self._saved = path, self._original
        self._warn()

    @classmethod
    def _of(cls, native: _native.Fit, notes: list[str]) -> Fit:
        fit = cls.__new__(cls)
        fit._adopt(native, notes)
        return fit

    def _adopt(self, native: _native.Fit, notes: list[str]) -> None:
        # `_original` is the fit as it was made or read, and `_saved` is the fit as its last folder holds it.
        self._original = native
        self._was_read = False
        self._saved = None
        self._studies: list[_native.Study] = []

        result = Result(native.result())
        self.result = result
        self.status: str = result["status"]
        self.trusted: bool = native.is_trusted()
        self.nll: float = number(result["nll"])
        self.parameters: dict[str, Estimate] = {entry["name"]: estimate(entry) for entry in result["parameters"]}
        shape = (len(self.parameters),) * 2
        self.covariance: NDArray[np.float64] = np.array(result["covariance"], dtype=float).reshape(shape)
        self.covariance_mc: NDArray[np.float64] = np.array(result["covariance_mc"], dtype=float).reshape(shape)
        background = np.array(result.get("covariance_background", np.zeros(shape)), dtype=float).reshape(shape)
        self.covariance_total: NDArray[np.float64] = self.covariance + self.covariance_mc + background
        self.models: dict[str, Model] = {name: Model._of(model) for name, model in native.models()}
        self.model: Model = next(iter(self.models.values()))
        self.notes: list[str] = notes

    def _warn(self) -> None:
        warn(self.result.warnings, DoubtWarning if self.trusted else UntrustedFitWarning)

    def _stored(self) -> tuple[Path, _native.Fit] | None:
        """Returns its folder and itself as read from there, unless that is gone or now holds another fit."""
        if self._saved is None:
            return None
        try:
            there = json.loads((self._saved[0] / "result.json").read_bytes())
        except (OSError, ValueError):
            return None
        return self._saved if all(there.get(key) == self.result[key] for key in ("nll", "parameters")) else None

    @property
    def _engine(self) -> _native.Fit:
        stored = self._stored()
        return self._original if stored is None else stored[1]

    @property
    def folder(self) -> Path | None:
        """The folder that holds it, where its studies are stored too."""
        stored = self._stored()
        return None if stored is None else stored[0]

    def __repr__(self) -> str:
        return "\n".join([repr(self.result), *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return to_html(self.result._html, self.result.warnings, self.notes)

    def save(
        self, out: PathLike, *, force: bool = False, report: bool = True, formats: str | Iterable[str] = ()
    ) -> None:
        """Writes the folder that the command would, with the studies made so far.

        Samples that were in memory are kept in its `inputs/`, so the folder stands alone.

        Args:
            out: the folder.
            force: whether this may replace an earlier fit.
            report: whether to write projections and `report.html`, and not only the result and the model.
            formats: `pdf` or `png`, for copies of the report's figures.
        """
        if self._was_read:
            raise InputError("out: this fit was read from a folder, and is saved already; copy that folder")
        folder = Path(out).absolute()
        self._original.write(job(), (folder, force), report, names(formats))
        self._saved = folder, _native.Fit.open(job(), folder)
        for study in self._studies:
            self._saved[1].add_study(job(), folder, study)

    def fractions(
        self, *, gen_mc: Sample | None = None, draws: int | None = None, seed: int | None = None
    ) -> Fractions:
        """Returns fit and interference fractions with errors: the fit's own, unless an argument asks for others.

        Args:
            gen_mc: flat generator-level events to take them over.
            draws: the pseudoexperiments that give their errors.
            seed: for those.
        """
        if gen_mc is None and draws is None and seed is None:
            return Fractions(Result(self._original.fitted_fractions()))
        inputs = Inputs()
        source = None if gen_mc is None else inputs.source("gen_mc", gen_mc, {})
        return Fractions(warned(Result(self._original.fractions(inputs.job(seed=seed, draws=draws), source))))

    def rate(self, *, cut: str | None = None) -> Result:
        """Computes what `Model.rate` does, with errors."""
        return warned(Result(self._original.rates(job(), cut)))

    def lineshape(self, resonance: str) -> Result:
        """Traces a resonance as `Model.lineshape` does, with errors."""
        return curve(self._original.lineshape(job(), resonance))

    def project(
        self,
        variables: str | Iterable[str] = (),
        *,
        bins: int | None = None,
        range: tuple[float, float] | None = None,
        cut: str | None = None,
        dataset: str | None = None,
    ) -> Projections:
        """Histograms the data beside the fit. The fit's folder is left as it is.

        Args:
            variables: such as `m(Km,Kp)` or `cos_helicity(Km,Kp)`. By default every mass and angle, a close-up of
                each narrow peak, and for three bodies the Dalitz plot.
            bins: by default from 20 to 100, rising with the number of events.
            range: for named variables; by default their kinematic limits.
            cut: a condition on the momenta that picks the events to show.
            dataset: one data set's name. By default the sum of those that have the first model.
        """
        known = [entry["name"] for entry in self.result["datasets"]]
        if dataset is not None and dataset not in known:
            raise InputError(f"dataset: the fit has none called `{dataset}`; choose from {', '.join(known)}")
        found = self._engine.project(job(), names(variables), optional_count("bins", bins), range, cut)
        sheets = [sheet for sheet in json.loads(found)["sheets"] if sheet["closure"] is None]
        # A model with one data set has no sheet but its sum.
        owners = list(self.models)
        chosen = [sheet for sheet in sheets if sheet["dataset"] == dataset]
        chosen += [sheet for sheet in sheets if sheet["dataset"] is None and owners[sheet["model"]] == dataset]
        if not chosen:
            raise InputError(f"variables: the model of data set `{dataset}` lacks their labels; name its own")
        return Projections(chosen[0], self._draw)

    def _draw(self, sheet: Mapping[str, Any]) -> list[Figure]:
        return [Figure(svg) for svg in self._original.figures(job(), json.dumps(sheet))]

    def _record(self, study: _native.Study) -> Result:
        """Stores a study beside the fit, and gives its numbers and figures."""
        self._studies.append(study)
        stored = self._stored()
        if stored is not None:
            stored[1].add_study(job(), stored[0], study)
        return studied(study)

    def significance(
        self, components: str | Iterable[str] = (), *, starts: int | None = None, toys: int = 0, seed: int | None = None
    ) -> Result:
        """Removes each component and fits the rest. `components` holds `name`, `delta_nll`, `ndf` and `sigma`.

        Args:
            components: by default all.
            starts: the starting points of each fit; by default as many as a fit takes.
            toys: toys without each component, which count how often chance gains as much.
            seed: by default the fit's.
        """
        settings = job(seed=seed, starts=starts)
        return self._record(self._engine.significance(settings, names(components), count("toys", toys)))

    def _record_with_model(self, study: _native.Study) -> Result:
        """Stores a study that arrives at a model, and puts that model in the place of its file's name."""
        found = self._record(study)
        numbers = json.dumps({**found, "model": json.loads(study.model_json() or "null")})
        return Result((numbers, found._text, found._html), found.figures)

    def search(
        self,
        chains: str | Iterable[str] = (),
        *,
        threshold: float = 4,
        only: str | Iterable[str] = (),
        without: str | Iterable[str] = (),
        max_spin: float | None = None,
        max_wave: int | None = None,
        new_states: bool = True,
        seed: int | None = None,
    ) -> Result:
        """Adds, exchanges and removes components. `tried` lists every trial, and `Model` takes the best `model`.

        Args:
            chains: the candidates; by default `Model.allowed_chains`.
            threshold: the significance that a component needs. A candidate also needs 2 with their number allowed for.
            only: resonances of which a candidate must have one.
            without: resonances that no candidate may have.
            max_spin: the highest spin of a resonance.
            max_wave: the highest orbital momentum of a vertex.
            new_states: whether to end with the scan for states that no table has.
            seed: by default the fit's.
        """
        keys = {
            "chains": names(chains),
            "threshold": threshold,
            "only": names(only),
            "without": names(without),
            "max_spin": max_spin,
            "max_wave": optional_count("max_wave", max_wave),
            "new_states": new_states,
        }
        return self._record_with_model(self._engine.search(job(seed=seed), keys))

    def new_states(self, jp: str | Iterable[str] = (), *, seed: int | None = None) -> Result:
        """Scans for one more resonance. `states` holds the best first, and `model` has that one added.

        Args:
            jp: the spins and parities, such as `1-`; by default all up to spin 5/2.
            seed: by default the fit's.
        """
        return self._record_with_model(self._engine.new_states(job(seed=seed), names(jp)))

    def paper_figures(self) -> dict[str, Figure]:
        """Draws the figures that the analysis's `figures` lays out, or else the usual ones, by their names."""
        return {name: Figure(svg) for name, svg in self._engine.paper_figures(job())}

    def scan(
        self,
        parameters: str | Iterable[str],
        *,
        range: tuple[float, float] | Sequence[tuple[float, float]] | None = None,
        points: int | None = None,
    ) -> Result:
        """Profiles the likelihood in one or two parameters. `points` holds `values` and `delta_nll`.

        Args:
            parameters: one or two free ones.
            range: the lowest and the highest value, for each of them. By default three errors on either side.
            points: along each; by default 21, or 15 for two.
        """
        ranges = np.array([] if range is None else range, dtype=float)
        if ranges.size % 2:
            raise InputError("range: give the lowest and the highest value of each parameter")
        limits = ranges.reshape(-1, 2).tolist()
        return self._record(self._engine.scan(job(), names(parameters), limits, optional_count("points", points)))

    def toys(self, toys: int = 200, *, starts: int = 1, seed: int | None = None) -> Result:
        """Fits pseudoexperiments. `parameters` and `fractions` hold each one's bias, pulls and coverage.

        Args:
            toys: how many.
            starts: the starting points of each fit: the truth, and then random couplings.
            seed: by default the fit's.
        """
        return self._record(self._engine.toys(job(seed=seed, starts=starts), count("toys", toys)))

    def systematics(
        self,
        variations: PathLike | Sequence[Mapping[str, Any]] | None = None,
        *,
        starts: int = 1,
        seed: int | None = None,
    ) -> Result:
        """Fits again with each assumption varied. `parameters` and `fractions` hold each one's errors by source.

        Args:
            variations: a list of sources as in an analysis file's `systematics`, whose samples and models may be in
                memory; or a file with that key. By default the analysis's own.
            starts: the starting points of each fit.
            seed: by default the fit's.
        """
        inputs = Inputs()
        path = None if variations is None else inputs.variations(variations)
        return self._record(self._engine.systematics(inputs.job(seed=seed, starts=starts), path))

    def derive(
        self,
        expressions: Mapping[str, str] | None = None,
        *,
        generated: int | Iterable[int] = (),
        yields: PathLike | Mapping[str, Any] | None = None,
        bins: int | None = None,
        binning: PathLike | Mapping[str, Any] | None = None,
        draws: int | None = None,
        seed: int | None = None,
    ) -> Result:
        """Derives polarisations and other quantities with errors. `derived` holds `name`, `value` and `error`.

        Args:
            expressions: by their names, in parameters and `fraction('NAME')`.
            generated: for each data set, the events that were generated for its MC. They give its efficiency.
            yields: signal and tag yields, or their file. They give branching fractions.
            bins: for a neutral meson's strong phases, the number of bins of equal phase; by default 8.
            binning: in place of those, an expression for an event's bin, or a grid of bins or its file.
            draws: the pseudoexperiments; by default as in the fit.
            seed: by default the fit's.
        """
        totals = generated if isinstance(generated, Iterable) else [generated]
        inputs = Inputs()
        how = {
            "expressions": list((expressions or {}).items()),
            "generated": [count("generated", total) for total in totals],
            "yields": inputs.optional_document("yields", yields),
            "bins": optional_count("bins", bins),
            "binning": inputs.optional_document("binning", binning),
        }
        return self._record(self._engine.derive(inputs.job(seed=seed, draws=draws), how))


def tables(*fits: Fit | PathLike, format: str = "markdown", table: str | Iterable[str] = ()) -> str:
    """Writes the paper's tables of saved fits, side by side, with what their studies found.

    Args:
        *fits: fits that were saved, or their folders.
        format: `markdown`, `latex`, `latex_document` or `csv`.
        table: any of `amplitudes`, `parameters`, `interference`, `derived`, `systematics` and `correlations`; by
            default all.
    """

    def folder(fit: Fit | PathLike) -> PathLike:
        if not isinstance(fit, Fit):
            return fit
        if fit.folder is None:
            raise InputError("fits: one of them is in no folder; `save` it first")
        # A folder's name heads its columns, so it is kept short.
        return os.path.relpath(fit.folder)

    text, warnings = _native.tables(job(), [folder(fit) for fit in fits], format, names(table))
    warn(warnings)
    return text
