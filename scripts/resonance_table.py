"""Write the built-in table of light resonances from the Particle Data Group's values.

pip install particle==1.1.2
python scripts/resonance_table.py
"""

import json
from pathlib import Path
from typing import Any

from particle import Particle

Json = dict[str, Any]

TARGET = Path(__file__).resolve().parents[1] / "crates/argand/src/model/resonances.json"
PDG = "PDG 2026"

# The PDG's number of each neutral state.
STATES = {
    "rho(770)": 113, "rho(1450)": 100113, "rho(1700)": 30113, "rho3(1690)": 117,
    "omega(782)": 223, "omega(1420)": 100223, "omega(1650)": 30223, "phi(1020)": 333, "phi(1680)": 100333,
    "f0(500)": 9000221, "f0(980)": 9010221, "f0(1370)": 10221, "f0(1500)": 9030221, "f0(1710)": 10331,
    "f1(1285)": 20223, "f1(1420)": 20333, "f2(1270)": 225, "f2'(1525)": 335,
    "a0(980)": 9000111, "a0(1450)": 10111, "a1(1260)": 20113, "a1(1640)": 9020113,
    "a2(1320)": 115, "a2(1700)": 9000115, "b1(1235)": 10113, "h1(1170)": 10223, "h1(1415)": 10333,
    "eta(1295)": 100221, "eta(1405)": 9020221, "eta(1475)": 100331, "pi(1300)": 100111, "pi2(1670)": 10115,
    "K*(892)": 313, "K*(1410)": 100313, "K*(1680)": 30313,
    "K0*(700)": 9000311, "K0*(1430)": 10311, "K0*(1950)": 9020311,
    "K1(1270)": 10313, "K1(1400)": 20313, "K2*(1430)": 315, "K3*(1780)": 317,
}  # fmt: skip
ALIASES = {"rho(770)": "rho", "omega(782)": "omega", "phi(1020)": "phi", "f0(500)": "sigma", "K0*(700)": "kappa"}


def gev(mev: float | None) -> float:
    if mev is None:
        raise ValueError("the PDG gives no value")
    return round(mev / 1000, 9)


def mass(number: int) -> float:
    return gev(Particle.from_pdgid(number).mass)


def pole(state: Particle) -> Json:
    return {
        "mass": {"value": gev(state.mass), "uncertainty": gev(state.mass_upper)},
        "width": {"value": gev(state.width), "uncertainty": gev(state.width_upper)},
    }


def channel(g: float, first: int, second: int) -> Json:
    return {"g": round(g, 9), "masses": [mass(first), mass(second)]}


def vector(pair: list[int], number: int, re: float, im: float) -> Json:
    width = gev(Particle.from_pdgid(number).width)
    return {"pair": pair, "mass": mass(number), "width": width, "radius": 3.0, "re": re, "im": im}


def lineshape(name: str, state: Particle) -> tuple[Json, str]:
    """The usual lineshape of a state, and where its values come from."""
    three_body = {
        "a1(1260)": ([211, 211, 211], [vector([1, 3], 113, 1, 0), vector([2, 3], 113, 1, 0)]),
        "K1(1270)": ([321, 211, 211], [vector([1, 2], 313, 0.4, 0), vector([2, 3], 113, 0, 1)]),
        "K1(1400)": ([321, 211, 211], [vector([1, 2], 313, 1, 0)]),
    }
    if name in three_body:
        finals, chains = three_body[name]
        shape = {**pole(state), "masses": [mass(number) for number in finals], "chains": chains}
        return {"three_body_width": shape}, f"{PDG}; the decay model of the width is argand's own choice"
    if name == "f0(980)":
        pions = [channel(0.165 * 2 / 3, 211, 211), channel(0.165 / 3, 111, 111)]
        kaons = [channel(0.165 * 4.21 / 2, kaon, kaon) for kaon in (321, 311)]
        centre = {"value": 0.965, "uncertainty": gev(state.mass_upper)}
        return {"flatte": {"mass": centre, "channels": pions + kaons}}, f"BES, as in Laura++; mass error {PDG}"
    if name == "a0(980)":
        g = 0.341
        charged = [channel(g, 221, 211), channel(0.892 * g, 321, 311)]
        neutral = [channel(g, 221, 111), *(channel(0.892 * g / 2, kaon, kaon) for kaon in (321, 311))]
        centre = {"value": 0.990, "uncertainty": gev(state.mass_upper)}
        shape = {"mass": centre, "channels": charged if state.charge else neutral}
        return {"flatte": shape}, f"BESIII's model of D -> pi pi eta; mass error {PDG}"
    if name == "f0(500)":
        shape = {"mass": 0.9264, "b1": 0.5843, "b2": 1.6663, "a": 1.082, "g2": 0.0024}
        return {"bugg_sigma": shape}, "BES, as in BESIII's model of Ds -> K pi pi"
    if name == "K0*(700)":
        return {"complex_pole": {"a": 0.75, "b": 0.23}}, "BESIII's model of D+ -> KS pi+ pi0, as in Herwig"
    kind = "gounaris_sakurai" if name.startswith("rho(") else "breit_wigner"
    return {"constant_width" if name == "omega(782)" else kind: pole(state)}, PDG


def entry(name: str, number: int) -> Json:
    state = Particle.from_pdgid(number)
    twice_isospin = round(2 * (state.I or 0))
    neutral, source = lineshape(name, state)
    charged = Particle.from_pdgid(number + {1: 10, 2: 100}[twice_isospin]) if twice_isospin else None
    return {
        "name": name,
        "alias": ALIASES.get(name),
        "jp": f"{round(state.J or 0)}{'+' if state.P == 1 else '-'}",
        "twice_isospin": twice_isospin,
        "g_parity": None if twice_isospin == 1 else int(state.G),
        "mass": gev(state.mass),
        "width": gev(state.width),
        "neutral": neutral,
        "charged": lineshape(name, charged)[0] if charged else None,
        "source": source,
    }


if __name__ == "__main__":
    TARGET.write_text("[\n" + ",\n".join(json.dumps(entry(*item)) for item in STATES.items()) + "\n]\n")
