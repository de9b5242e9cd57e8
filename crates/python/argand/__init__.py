"""Unbinned amplitude analysis: couplings, fit fractions with errors, and projections.

>>> import argand
>>> model = argand.Model("besiii_Ds_KKpi")
>>> fit = argand.fit(model, data=model.generate(2000, seed=1), mc=model.generate(200_000, flat=True, seed=1))
>>> fit.status
'converged'

Nothing here prints. Bad input raises `InputError`, and whatever is doubtful is a `DoubtWarning`.
"""

from . import _native
from ._analysis import Analysis, Likelihood, fit, inspect
from ._background import LearnedBackground, learn_background
from ._chi2 import Chi2Report, fit_spectra, lattice, synthesise_correlators, two_body
from ._fit import Fit, tables
from ._foreign import ImportedModel, export, import_model
from ._histograms import Axis, Dalitz, Histogram, Projection, Projections
from ._lineshapes import register_lineshape
from ._messages import DoubtWarning, Error, InputError, UntrustedFitWarning, WriteError
from ._model import Model, models
from ._results import Estimate, Figure, Fractions, Result
from ._running import running

__version__: str = _native.VERSION

__all__ = [
    "Analysis",
    "Axis",
    "Chi2Report",
    "Dalitz",
    "DoubtWarning",
    "Error",
    "Estimate",
    "Figure",
    "Fit",
    "Fractions",
    "Histogram",
    "ImportedModel",
    "InputError",
    "LearnedBackground",
    "Likelihood",
    "Model",
    "Projection",
    "Projections",
    "Result",
    "UntrustedFitWarning",
    "WriteError",
    "export",
    "fit",
    "fit_spectra",
    "import_model",
    "inspect",
    "lattice",
    "learn_background",
    "models",
    "register_lineshape",
    "running",
    "synthesise_correlators",
    "tables",
    "two_body",
]
