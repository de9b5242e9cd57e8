"""What a fit takes, and its likelihood as a function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._chi2 import Chi2Report, _concluded
from ._fit import Fit
from ._inputs import Inputs, PathLike, Sample, to_keys
from ._messages import InputError, warn
from ._model import Source
from ._results import Result, warned
from ._running import count, job


def inspect(sample: Sample) -> Result:
    """Lists a sample's `events` and `columns`, as the engine sees them."""
    inputs = Inputs()
    paths = inputs.paths("sample", sample)
    return Result(_native.inspect(inputs.job(), paths))


class Likelihood:
    """The negative log-likelihood with its constraints, as a fit minimises it. `Analysis.likelihood` makes one.

    It takes the free parameters in the order of `names`, as one array or one by one. It has the names, limits,
    gradient and `errordef` that `iminuit.Minuit(likelihood, likelihood.start)` looks for. Outside the bounds it is
    NaN. Its curvature holds neither the error from the finite MC nor the correction for weights.

    Attributes:
        names: the free parameters, as a fit's result names them.
        start: their values in the model.
        bounds: the lower and the upper bound of each, which are infinite where there is none.
        errordef: the rise for one standard deviation.
    """

    errordef = 0.5

    def __init__(self, native: _native.Likelihood) -> None:
        self._engine = native
        self.names: list[str] = native.names()
        self.start: NDArray[np.float64] = np.array(native.start())
        self.bounds: list[tuple[float, float]] = native.bounds()
        self._parameters = dict(zip(self.names, self.bounds))

    def __call__(self, *parameters: ArrayLike) -> float:
        """Computes the value alone, which costs least."""
        return self._engine.value(job(), np.ravel(np.array(parameters, dtype=float)).tolist())

    def value_and_gradient(self, *parameters: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        """Computes both at once, as `scipy.optimize.minimize` takes them with `jac=True`."""
        value, gradient = self._engine.value_and_gradient(job(), np.ravel(np.array(parameters, dtype=float)).tolist())
        return value, np.array(gradient)

    def grad(self, *parameters: ArrayLike) -> NDArray[np.float64]:
        """Computes the derivative in each parameter."""
        return self.value_and_gradient(*parameters)[1]

    def __repr__(self) -> str:
        return f"<Likelihood of {', '.join(self.names)}>"


class Analysis:
    """One or more data sets, each with its model, its MC and its backgrounds.

    Samples in memory are copied, so changing them afterwards changes nothing here.

    Args:
        model: a `Model`, what `Model` takes, or the path of an analysis file. It may be left out if each of
            `datasets` has its own.
        data: the selected events: a path or a list of paths; a NumPy array or a dict of arrays; a pandas, Polars or
            Arrow table; or `{"path": any of those, "cut": ..., ...}`.
        mc: simulated events after the same selection, in the same forms.
        **keys: any other key of an analysis file, such as `background`, `purity`, `mc_model`, `veto`, `datasets`,
            `starts`, `draws` or `seed`. Like a flag of the command, each overrides that key in every data set.
    """

    def __init__(
        self,
        model: Source | None = None,
        data: Sample | None = None,
        mc: Sample | None = None,
        **keys: Any,
    ) -> None:
        if isinstance(model, Mapping) and {"datasets", "model", "data"} & set(model):
            raise InputError("model: this dict is an analysis; pass its keys as arguments, with `**`")
        counts = {key: count(key, keys[key]) for key in ("starts", "draws", "seed") if keys.get(key) is not None}
        inputs = Inputs()
        sets = keys.get("datasets")
        if isinstance(sets, (list, tuple)) and any(isinstance(item, Mapping) and "model" in item for item in sets):
            # The engine would let `model` override the data sets' own, so it gets an analysis that names none.
            keys["datasets"] = [{"model": model, **item} for item in sets]
            model = {"model": None}
        if model is None:
            raise InputError("model: this is missing; give a model or an analysis file")
        path = inputs.document("model", model)
        named = inputs.keys({"data": data, "mc": mc, **keys, **counts})
        self._engine = _native.Analysis(inputs.job(), path, to_keys(named))

    def check(self) -> Result:
        """Reads every sample, and gives the models, the free parameters and each sample's audit."""
        return warned(Result(self._engine.summary(job())))

    def likelihood(self) -> Likelihood:
        """Reads the samples, learns any background, and gives the likelihood for another minimiser or a sampler."""
        return Likelihood(self._engine.likelihood(job()))

    def slices(
        self, variable: str, edges: Iterable[float], *, out: PathLike | None = None, force: bool = False
    ) -> Chi2Report:
        """Fits constant waves in each slice of a variable. `slices` holds each one's fractions, phases and minima.

        Args:
            variable: a mass or an angle, such as `m(Km,Kp)`.
            edges: those of the slices, in rising order.
            out: a folder to save the result to, which is checked first.
            force: whether that may replace an earlier result.
        """
        return _concluded(lambda: self._engine.slices(job(), variable, [float(edge) for edge in edges]), out, force)

    def analyse(self, out: PathLike, *, force: bool = False) -> Fit:
        """Makes the fit, its `studies` and the paper's files in the folder `out`, redoing only what is stale.

        With `force` it may replace a fit that it did not make.
        """
        warn(self._engine.analyse(job(), (Path(out).absolute(), force)))
        return Fit(out)

    def fit(self, *, out: PathLike | None = None, force: bool = False) -> Fit:
        """Finds the minimum, the errors and the fit fractions.

        A fit that ends badly raises nothing. It issues an `UntrustedFitWarning`, and `Fit.trusted` is false.

        Args:
            out: a folder to save it to, which is checked first. By default the analysis's own `out`, if any.
            force: whether that may replace an earlier fit.
        """
        folder = self._engine.out() if out is None else Path(out)
        if folder is not None:
            _native.check_folder(folder, force, self._engine)
        found = Fit._of(self._engine.fit(job()), self._engine.notes())
        if folder is not None:
            found.save(folder, force=force, report=self._engine.wants_report())
        found._warn()
        return found


def fit(
    model: Source | None = None,
    data: Sample | None = None,
    mc: Sample | None = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **keys: Any,
) -> Fit:
    """Fits a model to data; short for `Analysis(model, data, mc, **keys).fit(out=out, force=force)`."""
    return Analysis(model, data, mc, **keys).fit(out=out, force=force)
