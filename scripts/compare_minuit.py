"""Fit events that argand did not generate, with a sloping efficiency, by argand and by Minuit.

    pip install -r scripts/requirements.txt
    python scripts/compare_minuit.py [ARGAND]

The model, the generator and the likelihood here share no code with the engine. The script fails unless the
minima agree to 0.002 in NLL and the errors to 3%.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from iminuit import Minuit
from numpy.typing import NDArray

Reals = NDArray[np.float64]

PARENT, KAON, PION, RADIUS = 1.96835, 0.493677, 0.13957039, 1.5
LABELS = {"Km": ("K-", KAON), "Kp": ("K+", KAON), "pip": ("pi+", PION)}
# Each resonance's daughters and bachelor, by position, then its spin, mass and width.
RESONANCES = {
    "Kstar": ((2, 0, 1), 1, 0.8958, 0.0474),
    "phi": ((0, 1, 2), 1, 1.01946, 0.00425),
    "f0": ((0, 1, 2), 0, 1.37, 0.265),
}
TRUTH = {
    "phi.magnitude": 1.1, "phi.phase": -0.4, "f0.magnitude": 1.5, "f0.phase": 1.0,
    "Kstar.mass": 0.8958, "Kstar.width": 0.0474, "phi.mass": 1.01946, "phi.width": 0.00425,
}  # fmt: skip
MASSES = [mass for _, mass in LABELS.values()]


def breakup(mass: Any, first: float, second: float) -> Any:
    return np.sqrt((mass**2 - (first + second) ** 2) * (mass**2 - (first - second) ** 2)) / (2 * mass)


def phase_space(rng: np.random.Generator, tries: int) -> Reals:
    """Momenta of shape (particle, E px py pz, event). Flat phase space is flat in two of the energies."""
    energies = np.array([rng.uniform(mass, PARENT / 2, tries) for mass in MASSES])
    energies[2] = PARENT - energies[0] - energies[1]
    energies = energies[:, energies[2] > MASSES[2]]
    sizes = np.sqrt(energies**2 - np.square(MASSES)[:, None])
    cosine = (sizes[2] ** 2 - sizes[0] ** 2 - sizes[1] ** 2) / (2 * sizes[0] * sizes[1])
    energies, sizes, cosine = (array[..., abs(cosine) < 1] for array in (energies, sizes, cosine))
    zero = np.zeros_like(cosine)
    first, second = np.array([sizes[0], zero, zero]), sizes[1] * np.array([cosine, np.sqrt(1 - cosine**2), zero])
    return np.concatenate([energies[:, None], np.array([first, second, -first - second])], axis=1)


def squared_mass(momenta: Reals, first: int, second: int) -> Any:
    total = momenta[first] + momenta[second]
    return total[0] ** 2 - (total[1:] ** 2).sum(axis=0)


def intensity(momenta: Reals, values: dict[str, float]) -> Any:
    amplitude = 0j
    for name, ((a, b, c), spin, mass, width) in RESONANCES.items():
        mass, width = values.get(f"{name}.mass", mass), values.get(f"{name}.width", width)
        s = squared_mass(momenta, a, b)
        q, q0 = breakup(np.sqrt(s), MASSES[a], MASSES[b]), breakup(mass, MASSES[a], MASSES[b])
        barrier = np.sqrt((1 + (RADIUS * q0) ** 2) / (1 + (RADIUS * q) ** 2)) ** spin
        running = width * (q / q0) ** (2 * spin + 1) * mass / np.sqrt(s) * barrier**2
        recoil = (PARENT**2 - MASSES[c] ** 2) * (MASSES[b] ** 2 - MASSES[a] ** 2) / s
        zemach = (squared_mass(momenta, a, c) - squared_mass(momenta, b, c) + recoil) ** spin
        coupling = values.get(f"{name}.magnitude", 1) * np.exp(1j * values.get(f"{name}.phase", 0))
        amplitude = amplitude + coupling * zemach * barrier / (mass**2 - s - 1j * mass * running)
    return abs(amplitude) ** 2


def accept(rng: np.random.Generator, momenta: Reals, weights: Reals) -> Reals:
    return momenta[..., rng.random(len(weights)) * weights.max() < weights]


def detected(rng: np.random.Generator, tries: int) -> Reals:
    """Phase space after an efficiency that triples along one axis of the Dalitz plot."""
    momenta = phase_space(rng, tries)
    return accept(rng, momenta, squared_mass(momenta, 0, 1))


def model() -> dict[str, Any]:
    labels, resonances, components = list(LABELS), {}, []
    for name, (order, spin, mass, width) in RESONANCES.items():
        free = f"{name}.mass" in TRUTH
        start = {"mass": mass + 0.1 * width * free, "width": width * (1 + 0.1 * free)}
        shape = {key: {"value": value, "free": free} for key, value in start.items()}
        resonances[name] = {"jp": ["0+", "1-"][spin], "lineshape": {"breit_wigner": shape}}
        a, b, c = (labels[index] for index in order)
        components.append({"name": name, "chain": f"Ds+{{{name}{{{a}, {b}}}, {c}}}", "magnitude": 1, "phase": 0})
    finals = [{"label": label, "particle": particle, "mass": mass} for label, (particle, mass) in LABELS.items()]
    barriers = {"resonance_barrier": {"form": "pole", "radius": RADIUS}, "parent_barrier": {"form": "none"}}
    conventions = {"spin_factor": "zemach_running", **barriers}
    return {
        "decay": {"parent": {"particle": "Ds+", "mass": PARENT}, "final": finals},
        "isobar": {"conventions": conventions, "resonances": resonances, "components": components},
    }


def fit_by_argand(argand: str, data: Reals, mc: Reals) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for name, momenta in (("data", data), ("mc", mc)):
            names = [f"{label}_{axis}" for label in LABELS for axis in ("E", "px", "py", "pz")]
            pq.write_table(pa.table(list(momenta.reshape(12, -1)), names=names), Path(folder, f"{name}.parquet"))
        Path(folder, "start.json").write_text(json.dumps(model()))
        command = [argand, "fit", "start.json", "--data", "data.parquet", "--mc", "mc.parquet", "--out", "fit"]
        return json.loads(subprocess.check_output([*command, "--json", "--quiet"], cwd=folder))


def main() -> int:
    default = Path(__file__).resolve().parents[1] / "target/release/argand"
    argand = Path(sys.argv[1]).resolve() if sys.argv[1:] else default
    rng = np.random.default_rng(1)
    mc, candidates = detected(rng, 250_000), detected(rng, 5_000_000)
    data = accept(rng, candidates, intensity(candidates, TRUTH))
    ours = fit_by_argand(str(argand), data, mc)

    def nll(*x: float) -> float:
        values = dict(zip(TRUTH, x, strict=True))
        return float(-np.log(intensity(data, values) / intensity(mc, values).mean()).sum())

    minuit = Minuit(nll, *TRUTH.values(), name=list(TRUTH))
    minuit.errordef, minuit.tol = Minuit.LIKELIHOOD, 0.01
    minuit.errors = [0.03, 0.03, 0.03, 0.03, 1e-3, 1e-3, 1e-4, 1e-4]
    minuit.migrad().hesse()

    fitted = {parameter["name"]: parameter for parameter in ours["parameters"]}
    gap = abs(ours["nll"] - (minuit.fval or 0))
    direct = abs(ours["nll"] - nll(*(fitted[name]["value"] for name in TRUTH)))
    errors = max(abs(fitted[name]["error"] / minuit.errors[name] - 1) for name in TRUTH)
    pull = max(abs(fitted[name]["value"] - TRUTH[name]) / fitted[name]["error"] for name in TRUTH)
    print(f"{data.shape[-1]} data and {mc.shape[-1]} MC events, {len(TRUTH)} free parameters")
    print(f"NLL: {gap:.1e} from Minuit's, {direct:.1e} from the direct sum at argand's point")
    print(f"errors: at most {errors:.2%} from HESSE's; values: at most {pull:.1f} errors from the truth")
    return 0 if minuit.valid and gap < 0.002 and direct < 0.001 and errors < 0.03 else 1


if __name__ == "__main__":
    sys.exit(main())
