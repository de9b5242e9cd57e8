"""Models: loading, building and changing them, and the jobs that need no fit."""

from __future__ import annotations

import difflib
import json
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Union, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import Columns, Inputs, PathLike, Sample, to_columns, to_json, to_keys
from ._lineshapes import registrations
from ._messages import InputError, warn
from ._results import Fractions, Result, curve, studied, to_html, warned
from ._running import count, job, optional_count

Source = Union["Model", PathLike, Mapping[str, Any]]
Tag = Mapping[str, Any]


def models() -> list[str]:
    """Lists the names of the published models that argand carries."""
    return _native.embedded_names()


def _require_among(what: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1)
        remedy = f"did you mean `{nearest[0]}`?" if nearest else f"choose from {', '.join(known)}"
        raise InputError(f"the model has no {what} `{name}`; {remedy}")


def _decay(parent: str | Mapping[str, Any], final: Mapping[str, str]) -> dict[str, Any]:
    finals = [{"label": label, "particle": particle} for label, particle in final.items()]
    return {"parent": {"particle": parent} if isinstance(parent, str) else dict(parent), "final": finals}


def _listed(components: Iterable[str | Mapping[str, Any]]) -> list[str | Mapping[str, Any]]:
    return [components] if isinstance(components, str) else list(components)


class Model:
    """An amplitude model with values for all its parameters. It never changes: an edit returns another model.

    >>> model = Model("besiii_Ds_KKpi").with_free("phi(1020).width").without_component("f0(1710) pi+")
    >>> len(model.components)
    5

    Args:
        source: the path of a model file or of a fit's folder, the name of an embedded model, or a dict with the keys
            of a model file.
    """

    def __init__(self, source: Source) -> None:
        inputs = Inputs()
        self._load(inputs, inputs.document("model", source))

    def _load(self, inputs: Inputs, name: str) -> None:
        self._adopt(_native.Model.load(inputs.job(), name))
        warn(self.warnings)

    def _adopt(self, native: _native.Model) -> None:
        self._built = native
        self._text = native.to_json()
        self._registrations = len(registrations)

    @classmethod
    def _of(cls, native: _native.Model) -> Model:
        model = cls.__new__(cls)
        model._adopt(native)
        return model

    @property
    def _engine(self) -> _native.Model:
        if any(json.dumps(name, ensure_ascii=False) in self._text for name in registrations[self._registrations :]):
            self._adopt(_native.Model.from_json(job(), self._text))
        return self._built

    @classmethod
    def from_json(cls, text: str) -> Model:
        """Reads the text of a model file."""
        model = cls._of(_native.Model.from_json(job(), text))
        warn(model.warnings)
        return model

    @classmethod
    def isobar(
        cls, parent: str, final: Mapping[str, str], components: Iterable[str | Mapping[str, Any]], **keys: Any
    ) -> Model:
        """Builds an isobar model. Quantum numbers, lineshapes and starting values come from the built-in table.

        >>> Model.isobar("D0", {"Km": "K-", "pip": "pi+", "pi0": "pi0"}, ["D0{rho(770){pip, pi0}, Km}"]).labels
        ['Km', 'pip', 'pi0']

        Args:
            parent: the decaying particle.
            final: the particle of each label.
            components: chains, or dicts with a `chain` and perhaps a `name` and a coupling.
            **keys: other keys of the `isobar` section, such as `resonances` and `conventions`.
        """
        return cls({"decay": _decay(parent, final), "isobar": {**keys, "components": _listed(components)}})

    @classmethod
    def helicity(
        cls,
        parent: str | Mapping[str, Any],
        final: Mapping[str, str],
        components: Iterable[str | Mapping[str, Any]],
        narrow: Iterable[Mapping[str, Any]] = (),
        **keys: Any,
    ) -> Model:
        """Builds a model of particles with any spin. What is not given comes from the built-in tables.

        >>> final = {"g": "gamma", "a": "pi0", "b": "pi0"}
        >>> Model.helicity("J/psi", final, ["J/psi[all]{g, f2(1270){a, b}}"]).labels
        ['g', 'a', 'b']

        Args:
            parent: the decaying particle, or a dict with its `particle` and perhaps its `mass` and `jp`.
            final: the particle of each label.
            components: chains, or dicts with a `chain` and perhaps a `name` and a coupling.
            narrow: for each narrow particle a dict with its `label`, `particle` and `daughters`.
            **keys: other keys of the `helicity` section, such as `polarisation` and `vertices`.
        """
        decay = {**_decay(parent, final), "narrow": list(narrow)}
        return cls({"decay": decay, "helicity": {**keys, "components": _listed(components)}})

    def to_json(self) -> str:
        """Writes a model file that stands alone, with every default written out."""
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """Returns the model's file as a new dict, which may be changed and given to `Model`."""
        return dict(json.loads(self._text))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_json, (self._text,)

    def summary(self) -> Result:
        """Lists the chains with their waves, and each parameter with its value, its bounds and whether it is free."""
        return Result(self._engine.summary(job()))

    @property
    def labels(self) -> list[str]:
        """The labels of the final-state particles."""
        return list(self.summary()["labels"])

    @property
    def components(self) -> list[str]:
        """The names of the enabled components."""
        return [component["name"] for component in self.summary()["components"]]

    @property
    def values(self) -> dict[str, float]:
        """The value of every parameter."""
        return {parameter["name"]: parameter["value"] for parameter in self.summary()["parameters"]}

    @property
    def free(self) -> list[str]:
        """The names of the parameters that a fit moves."""
        return [parameter["name"] for parameter in self.summary()["parameters"] if parameter["free"]]

    @property
    def notes(self) -> list[str]:
        """The choices that were made for you, such as which coupling is the reference."""
        return self._engine.notes()

    @property
    def warnings(self) -> list[str]:
        """What is legal but doubtful."""
        return self._engine.warnings(job())

    def __repr__(self) -> str:
        return "\n".join([repr(self.summary()), *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return to_html(self.summary()._html, self.warnings, self.notes)

    def allowed_chains(self) -> list[str]:
        """Lists the chains that the built-in table and the selection rules permit, and that the model lacks."""
        return self._engine.allowed_chains(job())

    def edit(self, changes: Mapping[str, Any]) -> Model:
        """Returns the model with `changes` laid over it, as by a model file that `extends` it.

        Dicts merge key by key and components by name, and `None` removes a key.
        """
        inputs = Inputs()
        model = Model.__new__(Model)
        model._load(inputs, inputs.extension(self, changes))
        return model

    def with_values(self, values: Mapping[str, float]) -> Model:
        """Returns the model with other values for some parameters. A free one stays free, and starts there."""
        return Model._of(self._engine.with_values(job(), list(values.items())))

    def with_parameter(self, name: str, **keys: Any) -> Model:
        """Returns the model with other keys for one parameter.

        The keys are `value`, `free`, `min`, `max`, `constraint`, `uncertainty` and `blind`.
        `None` removes a key, and an `expression` replaces all the others.
        """
        model = Model._of(self._engine.with_parameter(job(), name, to_json(name, keys)))
        warn(model.warnings)
        return model

    def with_free(self, *names: str) -> Model:
        """Returns the model with these parameters floating."""
        return self.with_parameter(names[0], free=True).with_free(*names[1:]) if names else self

    def with_fixed(self, *names: str) -> Model:
        """Returns the model with these parameters fixed at their values."""
        return self.with_parameter(names[0], free=False).with_fixed(*names[1:]) if names else self

    def _section_of_chains(self) -> str:
        for key in {"isobar", "helicity"} & self.to_dict().keys():
            return key
        raise InputError("only an isobar model or a helicity model has chains; use `edit` for this one")

    def with_component(self, chain: str, **keys: Any) -> Model:
        """Returns the model with one more chain. `keys` may give its `name` and its coupling."""
        section = self._section_of_chains()
        if keys.get("name", chain) in self.components:
            raise InputError(f"name: the model has a component `{keys.get('name', chain)}`; give this one another")
        return self.edit({section: {"components": [{"chain": chain, "enabled": True, **keys}]}})

    def without_component(self, name: str) -> Model:
        """Returns the model without one of its components."""
        section = self._section_of_chains()
        _require_among("component", name, self.components)
        return self.edit({section: {"components": [{"name": name, "enabled": False}]}})

    def with_lineshape(self, resonance: str, lineshape: str, /, **parameters: Any) -> Model:
        """Returns the model with another lineshape for one of its resonances.

        Args:
            resonance: its name in the chains.
            lineshape: the name of a registered function, or else of a built-in one such as `"flatte"`.
            **parameters: its keys. A bare number is fixed, and `{"value": 0.05, "free": True}` floats.
        """
        section = self._section_of_chains()
        if callable(lineshape):
            raise InputError("lineshape: give the function to `register_lineshape` first, and its name here")
        document = self.to_dict()
        resonances = document[section]["resonances"]
        _require_among("resonance", resonance, resonances)
        if lineshape in registrations:
            parameters = {"function": lineshape, **parameters}
            lineshape = "custom"
        resonances[resonance]["lineshape"] = {lineshape: parameters} if parameters else lineshape
        return Model(document)

    def _paired(self, tag: Tag | None, conjugate_model: Source | None) -> _native.Model:
        if tag is None and conjugate_model is None:
            return self._engine
        inputs = Inputs()
        keys = to_keys(inputs.keys({"conjugate_model": conjugate_model, "tag": tag}))
        return self._engine.with_pairing(inputs.job(), keys)

    @overload
    def generate(
        self,
        events: int,
        *,
        flat: bool = ...,
        seed: int | None = ...,
        tag: Tag | None = ...,
        conjugate_model: Source | None = ...,
    ) -> Columns: ...
    @overload
    def generate(
        self,
        events: int,
        *,
        flat: bool = ...,
        seed: int | None = ...,
        tag: Tag | None = ...,
        conjugate_model: Source | None = ...,
        out: PathLike,
        force: bool = ...,
    ) -> Path: ...
    def generate(
        self,
        events: int,
        *,
        flat: bool = False,
        seed: int | None = None,
        tag: Tag | None = None,
        conjugate_model: Source | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Columns | Path:
        """Generates unweighted events in the parent's rest frame, as a dict of the arrays `LABEL_px` to `LABEL_E`.

        Args:
            events: how many.
            flat: whether they follow phase space, and not the model.
            seed: by default a new one for each call.
            tag: how the other meson of a correlated pair was seen, as in an analysis file.
            conjugate_model: the antimeson's decay to the same final state, unless that is self-conjugate.
            out: a file to write and return in place of the arrays. Its extension gives the format.
            force: whether that may replace an earlier file.
        """
        settings = job(seed=secrets.randbits(32) if seed is None else seed)
        output = None if out is None else (Path(out), force)
        columns = self._paired(tag, conjugate_model).generate(settings, count("events", events), flat, output)
        return to_columns(columns) if out is None else Path(out)

    def read(self, data: Sample, **reading: Any) -> Columns:
        """Reads the events of any sample that pass its cuts, in the standard layout and with rebuilt energies.

        Args:
            data: the sample.
            **reading: `map`, `order`, `units`, `weight`, `charge`, `cut`, `veto` and `bad_events`, as the flags.
        """
        inputs = Inputs()
        sample = inputs.source("data", data, reading)
        columns, warnings = self._engine.read(inputs.job(), sample)
        warn(warnings)
        return to_columns(columns)

    @overload
    def evaluate(self, data: Sample, *, keep: bool = ..., out: None = ..., **keys: Any) -> Columns: ...
    @overload
    def evaluate(self, data: Sample, *, keep: bool = ..., out: PathLike, force: bool = ..., **keys: Any) -> Path: ...
    def evaluate(
        self, data: Sample, *, keep: bool = False, out: PathLike | None = None, force: bool = False, **keys: Any
    ) -> Columns | Path:
        """Computes each kept event's `intensity`, and `NAME.re` and `NAME.im` of each component with its coupling.

        The intensity is not normalised. A model that sums helicities has no such amplitudes.

        Args:
            data: the sample.
            keep: whether its own columns are carried along.
            out: a file to write and return in place of the arrays.
            force: whether that may replace an earlier file.
            **keys: those of `read`, and `tag` and `conjugate_model` as for `generate`.
        """
        paired = self._paired(keys.pop("tag", None), keys.pop("conjugate_model", None))
        inputs = Inputs()
        sample = inputs.source("data", data, keys)
        columns, warnings = paired.evaluate(inputs.job(), sample, keep, None if out is None else (Path(out), force))
        warn(warnings)
        return to_columns(columns) if out is None else Path(out)

    def weights(self, mc: Sample, *, mc_model: Source | None = None, **keys: Any) -> NDArray[np.float64]:
        """Computes the factor on each kept event's weight that makes MC follow the model, and keeps their sum.

        Args:
            mc: the sample.
            mc_model: the model that generated it, unless it is flat.
            **keys: as for `evaluate`.
        """
        generated = None if mc_model is None else Model(mc_model)._engine
        paired = self._paired(keys.pop("tag", None), keys.pop("conjugate_model", None))
        inputs = Inputs()
        sample = inputs.source("mc", mc, keys)
        columns, warnings = paired.reweight(inputs.job(), sample, generated)
        warn(warnings)
        return to_columns(columns)["model_weight"]

    def maximum(self) -> float:
        """Finds a number that the intensity stays below, for accept-reject on flat phase space."""
        return self._engine.maximum(job())

    def fractions(self, *, gen_mc: Sample | None = None, seed: int | None = None) -> Fractions:
        """Computes fit and interference fractions, over the engine's own points or flat generator-level events."""
        inputs = Inputs()
        source = None if gen_mc is None else inputs.source("gen_mc", gen_mc, {})
        return Fractions(warned(Result(self._engine.fractions(inputs.job(seed=seed), source))))

    def rate(self, *, cut: str | None = None) -> Result:
        """Gives the `width` in GeV, `branching_fraction` and `share` of the whole and its `components` in `cut`."""
        return warned(Result(self._engine.rates(job(), cut)))

    def lineshape(self, resonance: str) -> Result:
        """Traces a resonance's `points` in the complex plane, with its Argand diagram."""
        return curve(self._engine.lineshape(job(), resonance))

    def derive(
        self,
        expressions: Mapping[str, str] | None = None,
        *,
        bins: int | None = None,
        binning: PathLike | Mapping[str, Any] | None = None,
        conjugate_model: Source | None = None,
    ) -> Result:
        """Derives what `Fit.derive` does, without errors. `conjugate_model` is as for `generate`."""
        inputs = Inputs()
        how: dict[str, Any] = {
            "expressions": list((expressions or {}).items()),
            "generated": [],
            "yields": None,
            "bins": optional_count("bins", bins),
            "binning": inputs.optional_document("binning", binning),
        }
        return studied(self._paired(None, conjugate_model).derive(inputs.job(), how))
