"""Write the built-in table of resonances from the Particle Data Group's values.

pip install particle==1.1.2 pdg==2026.0
python scripts/resonance_table.py
"""

import json
import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import pdg
from particle import Particle

Json = dict[str, Any]

TARGET = Path(__file__).resolve().parents[1] / "crates/chains/src/table/resonances.json"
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

# Most heavier states have no such number, and are found by their identifier in the PDG's listings.
LISTED = {
    "f2(1565)": "M123", "f2(1640)": "M117", "f2(1810)": "M038", "f2(1950)": "M135", "f2(2010)": "M106",
    "f2(2150)": "M042", "f2(2300)": "M107", "f2(2340)": "M108", "f4(2050)": "M016", "f1(1510)": "M084",
    "f0(2020)": "M156", "f0(2100)": "M168", "f0(2200)": "M112", "f0(2470)": "M266",
    "a0(1710)": "M263", "a0(1950)": "M227", "a4(1970)": "M017", "h1(1595)": "M166",
    "eta(1760)": "M114", "eta(2225)": "M115", "X(1835)": "M085", "X(2370)": "M247",
    "eta1(1855)": "M267", "eta2(1645)": "M154", "eta2(1870)": "M101",
    "pi(1800)": "M075", "pi1(1600)": "M164", "pi2(1880)": "M185",
    "omega3(1670)": "M045", "omega(2220)": "M270", "phi3(1850)": "M054", "phi(2170)": "M103",
    "K1(1650)": "M099", "K2(1770)": "M023", "K2(1820)": "M146", "K2*(1980)": "M104", "K4*(2045)": "M035",
    "eta": "S014", "eta'": "M002",
    "eta_c": "M026", "J/psi": "M070", "chi_c0": "M056", "chi_c1": "M055", "h_c": "M144", "chi_c2": "M057",
    "eta_c(2S)": "M059", "psi(2S)": "M071", "psi(3770)": "M053", "chi_c1(3872)": "M176", "chi_c2(3930)": "M050",
    "psi(4040)": "M072", "psi(4160)": "M025", "psi(4230)": "M074", "psi(4415)": "M073", "Zc(3900)": "M210",
    "N(1440)": "B061", "N(1520)": "B062", "N(1535)": "B063", "N(1650)": "B066", "N(1675)": "B064", "N(1680)": "B065",
    "N(1700)": "B018", "N(1710)": "B014", "N(1720)": "B015", "N(1875)": "B016", "N(1880)": "B087", "N(1895)": "B004",
    "N(1900)": "B144", "N(2060)": "B005", "N(2100)": "B132", "N(2120)": "B024", "N(2190)": "B071",
    "Delta(1232)": "B033", "Delta(1600)": "B019", "Delta(1620)": "B082", "Delta(1700)": "B010", "Delta(1900)": "B030",
    "Delta(1905)": "B011", "Delta(1910)": "B012", "Delta(1920)": "B117", "Delta(1930)": "B013", "Delta(1950)": "B083",
    "Lambda(1405)": "B037", "Lambda(1520)": "B038", "Lambda(1600)": "B101", "Lambda(1670)": "B040",
    "Lambda(1690)": "B055", "Lambda(1800)": "B036", "Lambda(1810)": "B077", "Lambda(1820)": "B039",
    "Lambda(1830)": "B056", "Lambda(1890)": "B060", "Lambda(2100)": "B041", "Lambda(2110)": "B035",
    "Sigma(1385)": "B043", "Sigma(1660)": "B079", "Sigma(1670)": "B044", "Sigma(1750)": "B057", "Sigma(1775)": "B045",
    "Sigma(1910)": "B098", "Sigma(1915)": "B046", "Sigma(2030)": "B047", "Xi(1530)": "B049", "Xi(1820)": "B050",
}  # fmt: skip
# The listings give each charge of these its own values.
BY_CHARGE = {
    "Sigma(1385)": {"neutral": "0", "charged": "+", "negative": "-"},
    "Xi(1530)": {"neutral": "0", "charged": "-"},
}
# These values do not stand under the usual identifier.
UNUSUAL = {("B037", "M"): "B037M1", ("B037", "W"): "B037W1"}
# The PDG averages none of these, so each has one measurement: the state that it is like, its mass, width and source.
MEASURED = {
    "a0(1817)": ("a0(1450)", (1.817, 0.022), (0.097, 0.027), "BESIII, Phys. Rev. Lett. 129, 182001 (2022)"),
    "K(1460)": ("K0*(1430)", (1.4824, 0.016), (0.3356, 0.011), "LHCb, Eur. Phys. J. C 78, 443 (2018)"),
    "rho(1900)": ("rho(1700)", (1.880, 0.010), (0.069, 0.015), "BESIII 2022, as the PDG lists it"),
}
STRANGENESS = {"K": 1, "Lambda": -1, "Sigma": -1, "Xi": -2}
GEV_IN = {"MeV": 1e-3, "keV": 1e-6}

# The relative error of a Flatte coupling, by the particles of its channel: BES's for the f0(980), BESIII's from
# chi_c1 -> eta pi pi for the a0(980), and CLEO's from D+ -> K- K+ pi+ for the K0*(1430).
COUPLING_ERRORS = {
    "f0(980)": {(211, 211): 0.109, (321, 321): 0.134},
    "a0(980)": {(221, 211): 0.012, (321, 321): 0.027},
    "K0*(1430)": {(321, 211): 0.015, (321, 331): 0.28},
}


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


def measured(value: float, uncertainty: float) -> Json:
    return {"value": round(value, 9), "uncertainty": round(uncertainty, 6)}


def channel(g: float, relative_error: float, first: int, second: int) -> Json:
    return {"g": measured(g, relative_error * g), "masses": [mass(first), mass(second)]}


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
        pion_error, kaon_error = COUPLING_ERRORS[name].values()
        pions = [channel(0.165 * 2 / 3, pion_error, 211, 211), channel(0.165 / 3, pion_error, 111, 111)]
        kaons = [channel(0.165 * 4.21 / 2, kaon_error, kaon, kaon) for kaon in (321, 311)]
        centre = {"value": 0.965, "uncertainty": gev(state.mass_upper)}
        return {"flatte": {"mass": centre, "channels": pions + kaons}}, f"BES, as in Laura++; mass error {PDG}"
    if name == "a0(980)":
        g = 0.341
        eta_error, kaon_error = COUPLING_ERRORS[name].values()
        charged = [channel(g, eta_error, 221, 211), channel(0.892 * g, kaon_error, 321, 311)]
        kaons = [channel(0.892 * g / 2, kaon_error, kaon, kaon) for kaon in (321, 311)]
        neutral = [channel(g, eta_error, 221, 111), *kaons]
        centre = {"value": 0.990, "uncertainty": gev(state.mass_upper)}
        shape = {"mass": centre, "channels": charged if state.charge else neutral}
        return {"flatte": shape}, f"BESIII's model of D -> pi pi eta; mass error {PDG}"
    if name == "f0(500)":
        # Only the pole has published errors, of about 40 MeV. These two move it as far.
        shape = {"mass": measured(0.9264, 0.1), "b1": measured(0.5843, 0.15), "b2": 1.6663, "a": 1.082, "g2": 0.0024}
        return {"bugg_sigma": shape}, "BES, as in BESIII's model of Ds -> K pi pi"
    if name == "K0*(700)":
        # The errors are half the range that the PDG gives for the pole.
        shape = {"a": measured(0.75, 0.05), "b": measured(0.23, 0.04)}
        return {"complex_pole": shape}, "BESIII's model of D+ -> KS pi+ pi0, as in Herwig"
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
        "baryon_number": 0,
        "strangeness": int(twice_isospin == 1),
        "mass": gev(state.mass),
        "width": gev(state.width),
        "mass_error": gev(state.mass_upper),
        "width_error": gev(state.width_upper) if state.width_upper else None,
        "coupling_errors": [
            {"threshold": round(mass(first) + mass(second), 4), "share": share}
            for (first, second), share in COUPLING_ERRORS.get(name, {}).items()
        ],
        "neutral": neutral,
        "charged": lineshape(name, charged)[0] if charged else None,
        "source": source,
    }


def listed_value(listing: Any, kind: str, charge: str) -> Json:
    """The PDG's estimate of a mass (kind M) or a width (kind W), or else its fit or its average, in GeV."""
    chosen = listing.api.get(UNUSUAL.get((listing.baseid, kind), listing.baseid + kind + charge))
    summary = min(chosen.summary_values(), key=lambda each: not each.in_summary_table)
    if summary.value is None:
        low, value, high = map(float, summary.value_text.lower().split(" to "))
        error = (high - low) / 2
    else:
        value, error = summary.value, (summary.error_positive + summary.error_negative) / 2
    unit = GEV_IN[summary.units]
    return {"value": float(f"{value * unit:.7g}"), "uncertainty": float(f"{error * unit:.2g}")}


def listed_entry(name: str, listing: Any) -> Json:
    state = next(iter(listing))
    is_baryon = listing.baseid.startswith("B")
    charges = BY_CHARGE.get(name, {"neutral": ""})
    poles = {
        key: {"mass": listed_value(listing, "M", charge), "width": listed_value(listing, "W", charge)}
        for key, charge in charges.items()
    }
    mass, width = poles["neutral"]["mass"], poles["neutral"]["width"]
    # No one two-body channel gives these states their width.
    is_constant = name in ("eta", "eta'", "Lambda(1405)") or mass["value"] > 2.9
    return {
        "name": name,
        "alias": None,
        "jp": state.quantum_J + state.quantum_P,
        "twice_isospin": int(2 * Fraction(state.quantum_I)),
        "g_parity": {"+": 1, "-": -1}.get(state.quantum_G),
        "baryon_number": int(is_baryon),
        "strangeness": STRANGENESS.get(re.split("[^A-Za-z]", name)[0], 0),
        "mass": mass["value"],
        "width": width["value"],
        "mass_error": mass["uncertainty"],
        "width_error": width["uncertainty"],
        "coupling_errors": [],
        **{key: {"constant_width" if is_constant else "breit_wigner": pole} for key, pole in poles.items()},
        "source": PDG,
    }


def measured_entries(known: dict[str, Json]) -> list[Json]:
    entries = []
    for name, (relative, centre, width, source) in MEASURED.items():
        values = {"mass": centre[0], "width": width[0], "mass_error": centre[1], "width_error": width[1]}
        shape = {"breit_wigner": {"mass": measured(*centre), "width": measured(*width)}}
        jp = "0-" if name == "K(1460)" else known[relative]["jp"]
        changes: Json = {
            "name": name,
            "jp": jp,
            "coupling_errors": [],
            "neutral": shape,
            "charged": None,
            "source": source,
        }
        entries.append(known[relative] | values | changes)
    return entries


def s_waves(known: dict[str, Json]) -> list[Json]:
    """Whole S waves. They overlap the scalar resonances, so a search does not offer them."""
    model = json.loads((TARGET.parents[4] / "models/besiii_D0_K3pi.json").read_text())
    lass = model["isobar"]["resonances"]["Kpi_S"]["lineshape"]
    floating = {"re": 0.3, "im": 0.0}
    absent = {"re": 0.0, "im": 0.0, "fixed": True}
    reference = {"re": 1.0, "im": 0.0, "fixed": True}
    production = {"beta": [reference, *[floating] * 3, absent], "f_prod": [*[floating] * 4, absent]}
    common: Json = {"alias": None, "coupling_errors": [], "charged": None, "is_whole_wave": True}
    kaon_pion = {"name": "Kpi_S", "neutral": lass, "source": "LASS, as in BESIII's model of D0 -> K- pi+ pi+ pi-"}
    pion_pion = {"name": "pipi_S", "neutral": {"pipi_k_matrix": production}, "source": "Anisovich and Sarantsev"}
    return [known["K0*(1430)"] | common | kaon_pion, known["f0(500)"] | common | pion_pion]


if __name__ == "__main__":
    listings = pdg.connect()
    entries = [entry(name, number) for name, number in STATES.items()]
    entries += [listed_entry(name, listings.get(identifier)) for name, identifier in LISTED.items()]
    by_name = {each["name"]: each for each in entries}
    entries += measured_entries(by_name) + s_waves(by_name)
    TARGET.write_text("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")
