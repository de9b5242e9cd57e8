"""How each kind of toy experiment is made. A recipe writes one toy's files, and says how they are fitted."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from toy_samples import (
    ROOT,
    Bench,
    Events,
    Reals,
    joined,
    mass,
    peaking_on_kstar,
    s_weights,
    size,
    sloping,
    with_charges,
)

DS, FOUR_WAVES = "besiii_Ds_KKpi", "four_waves.json"
RADIATIVE = "jpsi_gamma_pi0pi0"
FLAT = f"{DS} --flat"
SAMPLES = "--data data.parquet --mc mc.parquet"
DATA, MC, PURITY = 4000, 60_000, 0.8
PAIRS = ROOT / "examples/pairs"
TAGS = {
    "Kenu": ('{"r":0,"coherence":1,"phase":0}', 12_000),
    "Kpi": ('{"r":0.0586,"coherence":1,"phase":3.33}', 12_000),
    "KK": ('{"cp_even_fraction":1}', 3000),
    "KSpi0": ('{"cp_even_fraction":0}', 3000),
}
ABSENT = "absent"

Density = Callable[[Events], Reals]


@dataclass(frozen=True)
class Toy:
    """The arguments of `argand fit`, the model that is true, and the true values that the model does not have."""

    arguments: str
    truth: str
    values: dict[str, float] = field(default_factory=dict)


Recipe = Callable[[Bench], Toy]


def write_json(bench: Bench, name: str, content: Any) -> str:
    (bench.folder / name).write_text(json.dumps(content))
    return name


def with_floating_phi(width: float) -> Any:
    shape = {"mass": {"free": True}, "width": {"value": width, "free": True}}
    return {"extends": DS, "isobar": {"resonances": {"phi(1020)": {"lineshape": {"breit_wigner": shape}}}}}


def with_absent_wave(bench: Bench, width: float) -> str:
    """The four waves, and a scalar in the kaons' mass that the truth lacks."""
    scalar = {"jp": "0+", "lineshape": {"breit_wigner": {"mass": 1.25, "width": width}}}
    component = {"name": ABSENT, "chain": "D0{X{Km, Kp}, pi0}"}
    isobar = {"resonances": {"X": scalar}, "components": [component]}
    return write_json(bench, "five_waves.json", {"extends": FOUR_WAVES, "isobar": isobar})


def flat_background(bench: Bench, model: str, density: Density) -> Callable[[int], Events]:
    return lambda count: bench.accepted(f"{model} --flat", count, density)


def mixed(
    bench: Bench, model: str, background: Callable[[int], Events], events: int = DATA, purity: float = PURITY
) -> tuple[Events, int]:
    """Signal followed by background, and how much of it is signal."""
    signal = int(bench.rng.binomial(events, purity))
    return joined(bench.events(model, signal), background(events - signal)), signal


def like_signal(bench: Bench) -> Callable[[int], Events]:
    """A background that vanishes where the signal does, as subtraction needs."""
    return lambda count: bench.accepted(DS, count, sloping)


def steep_with_kstar(events: Events) -> Reals:
    """A background that rises steeply with the K-'s energy, and has real K* in it."""
    peak = 1 + 4 * np.exp(-(((mass(events, "Km", "pi0") - 0.895) / 0.04) ** 2))
    return np.asarray(events["Km_E"] ** 4 * peak / 2.6)


def narrow_peak(events: Events) -> Reals:
    """A fifth of it lies in a peak as narrow as a phi or a K_S."""
    return np.asarray((1 + 15 / (1 + ((mass(events, "Km", "Kp") - 1.25) / 0.004) ** 2)) / 16)


def forward_photons(events: Events) -> Reals:
    """A background whose photons run along the beams, and whose pions have a light pair."""
    along_beams = (events["g_pz"] / events["g_E"]) ** 2
    return np.asarray((0.3 + 0.7 * along_beams) * np.exp(-mass(events, "pi01", "pi02") / 2))


def deep_dip(events: Events) -> Reals:
    """An efficiency that falls to a tenth under the absent wave."""
    return np.asarray(1 - 0.9 * np.exp(-(((mass(events, "Km", "Kp") - 1.25) / 0.04) ** 4)))


def rising(events: Events) -> Reals:
    return np.asarray(np.clip(0.15 + 0.85 * (mass(events, "Km", "Kp") - 0.99) / 0.75, 0.1, 1))


def plain(bench: Bench, mc: int = 200_000) -> Toy:
    bench.write("data.parquet", bench.events(DS, DATA))
    bench.write("mc.parquet", bench.events(FLAT, mc))
    return Toy(f"{DS} {SAMPLES}", DS)


def subtraction(bench: Bench) -> Toy:
    bench.write("data.parquet", mixed(bench, DS, like_signal(bench))[0])
    bench.write("sideband.parquet", like_signal(bench)(DATA // 2))
    bench.write("mc.parquet", bench.events(FLAT, MC))
    return Toy(f"{DS} {SAMPLES} --background sideband.parquet --background-method subtract --purity {PURITY}", DS)


def sweights(bench: Bench) -> Toy:
    events, signal = mixed(bench, DS, like_signal(bench))
    bench.write("data.parquet", events | {"weight": s_weights(bench.rng, signal, DATA - signal)})
    bench.write("mc.parquet", bench.events(FLAT, MC))
    return Toy(f"{DS} {SAMPLES}", DS)


def weighted(bench: Bench, efficiency: Density) -> Toy:
    """Events that an efficiency has thinned, with the weights that undo it."""
    events = bench.accepted(FOUR_WAVES, 9000, efficiency)
    bench.write("data.parquet", events | {"weight": 1 / efficiency(events)})
    bench.write("mc.parquet", bench.events(f"{FOUR_WAVES} --flat", 50_000))
    return Toy(f"{FOUR_WAVES} {SAMPLES}", FOUR_WAVES)


def learned(
    bench: Bench,
    sideband: int,
    events: int = DATA,
    purity: float = PURITY,
    density: Density = steep_with_kstar,
    model: str = FOUR_WAVES,
    mc: int = 30_000,
) -> Toy:
    background = flat_background(bench, model, density)
    bench.write("data.parquet", mixed(bench, model, background, events, purity)[0])
    bench.write("sideband.parquet", background(sideband))
    bench.write("mc.parquet", bench.events(f"{model} --flat", mc))
    return Toy(f"{model} {SAMPLES} --background sideband.parquet --purity {purity}", model)


def learned_free_purity(bench: Bench) -> Toy:
    toy = learned(bench, 1000)
    return Toy(toy.arguments.replace(f"--purity {PURITY}", "--purity free"), toy.truth, {"purity": PURITY})


def learned_purity_per_event(bench: Bench) -> Toy:
    """Each event's purity lies between a half and one, and decides which kind it is."""
    purities = bench.rng.uniform(0.5, 1, DATA)
    is_signal = bench.rng.uniform(size=DATA) < purities
    background = flat_background(bench, FOUR_WAVES, steep_with_kstar)
    events = joined(bench.events(FOUR_WAVES, int(is_signal.sum())), background(int((~is_signal).sum())))
    bench.write("data.parquet", events | {"own": np.concatenate([purities[is_signal], purities[~is_signal]])})
    bench.write("sideband.parquet", background(400))
    bench.write("mc.parquet", bench.events(f"{FOUR_WAVES} --flat", 30_000))
    return Toy(f"{FOUR_WAVES} {SAMPLES} --background sideband.parquet --purity own", FOUR_WAVES)


def learned_twice(bench: Bench) -> Toy:
    """Two data sets that share their MC, and each of two backgrounds' samples."""
    steep, peaking = (flat_background(bench, FOUR_WAVES, density) for density in (steep_with_kstar, narrow_peak))
    for name in "ab":
        counts = bench.rng.multinomial(DATA // 2, [0.75, 0.15, 0.1])
        parts = bench.events(FOUR_WAVES, counts[0]), steep(counts[1]), peaking(counts[2])
        bench.write(f"{name}.parquet", joined(*parts))
    bench.write("steep.parquet", steep(300))
    bench.write("peaking.parquet", peaking(300))
    bench.write("mc.parquet", bench.events(f"{FOUR_WAVES} --flat", 30_000))
    analysis = {
        "model": FOUR_WAVES,
        "mc": "mc.parquet",
        "backgrounds": [{"sample": "steep.parquet", "fraction": 0.15}, {"sample": "peaking.parquet", "fraction": 0.1}],
        "datasets": [{"name": name, "data": f"{name}.parquet"} for name in "ab"],
    }
    return Toy(write_json(bench, "analysis.json", analysis), FOUR_WAVES)


def signal_mc(bench: Bench) -> Toy:
    """The MC was generated with a phi that is a tenth too wide."""
    write_json(bench, "model.json", with_floating_phi(0.004249))
    write_json(bench, "generator.json", with_floating_phi(0.0047))
    bench.write("data.parquet", bench.smeared(bench.events("model.json", DATA), 0.004))
    bench.write("mc.parquet", bench.smeared(bench.events("generator.json", 5 * DATA), 0.004))
    return Toy(f"model.json {SAMPLES} --mc-model generator.json", "model.json")


def learned_on_signal_mc(bench: Bench) -> Toy:
    """The same, with a fifth of background that has real phi and K* in it."""
    toy = signal_mc(bench)

    def density(events: Events) -> Reals:
        phi = 1 / (1 + ((mass(events, "Km", "Kp") - 1.0195) / 0.003) ** 2)
        return np.asarray((peaking_on_kstar(events) + 9 * phi) / 10)

    background = flat_background(bench, DS, density)
    bench.write("data.parquet", bench.smeared(mixed(bench, "model.json", background)[0], 0.004))
    bench.write("sideband.parquet", bench.smeared(background(800), 0.004))
    return Toy(f"{toy.arguments} --background sideband.parquet --purity {PURITY}", toy.truth)


def smeared_flat_mc(bench: Bench) -> Toy:
    write_json(bench, "model.json", with_floating_phi(0.004249))
    bench.write("data.parquet", bench.smeared(bench.events("model.json", DATA), 0.004))
    bench.write("mc.parquet", bench.smeared(bench.events(FLAT, 200_000), 0.004))
    return Toy(f"model.json {SAMPLES}", "model.json")


def two_data_sets(bench: Bench) -> Toy:
    """One has a sloping efficiency. The other has a background, given as a column, and a free purity."""
    bench.write("a.parquet", bench.accepted(DS, DATA // 2, sloping))
    bench.write("a_mc.parquet", bench.accepted(FLAT, MC // 2, sloping))
    data = mixed(bench, DS, flat_background(bench, DS, peaking_on_kstar), DATA // 2)[0]
    for name, events in [("b.parquet", data), ("b_mc.parquet", bench.events(FLAT, MC // 2))]:
        bench.write(name, events | {"density": peaking_on_kstar(events)})
    sets = [
        {"name": "a", "data": "a.parquet", "mc": "a_mc.parquet"},
        {"name": "b", "data": "b.parquet", "mc": "b_mc.parquet", "background_column": "density", "purity": "free"},
    ]
    return Toy(write_json(bench, "analysis.json", {"model": DS, "datasets": sets}), DS, {"b.purity": PURITY})


def tags(bench: Bench, purity: float = 1) -> Toy:
    """D0 -> KS pi pi against two flavour tags and both CP eigenstates, with the hadronic tag's phase free."""
    shutil.copytree(PAIRS, bench.folder, dirs_exist_ok=True)
    background = flat_background(bench, "KSpipi.json", sloping)
    for name, (tag, events) in TAGS.items():
        model = f"KSpipi.json --tag {tag}"
        bench.write(
            f"{name}.parquet",
            mixed(bench, model, background, events, purity)[0] if purity < 1 else bench.events(model, events),
        )
    bench.write("flat.parquet", bench.events("KSpipi.json --flat", MC))
    flags = ""
    if purity < 1:
        bench.write("sideband.parquet", background(1000))
        flags = f" --background sideband.parquet --purity {purity}"
    return Toy(f"tags.json{flags}", "KSpipi.json", {"Kpi.tag.phase": 3.33})


def asymmetry(bench: Bench) -> Toy:
    """The phi's asymmetry is 5%. A generated file has one charge after the other, so it cannot be a pool."""
    shutil.copytree(PAIRS, bench.folder, dirs_exist_ok=True)
    bench.argand(f"generate KKpi_cp.json --events {2 * DATA} --seed {bench.rng.integers(2**62)} --out data.parquet")
    bench.write("mc.parquet", with_charges(bench.events(FLAT, 2 * MC)))
    return Toy(f"KKpi_cp.json {SAMPLES}", "KKpi_cp.json")


def subtracted_peak(bench: Bench) -> Toy:
    """A fifth of background that peaks under the absent wave, and vanishes where the signal does."""

    def density(events: Events) -> Reals:
        return np.asarray((1 + 4 / (1 + ((mass(events, "Km", "Kp") - 1.25) / 0.02) ** 2)) / 5)

    data, signal = mixed(bench, FOUR_WAVES, lambda count: bench.accepted(FOUR_WAVES, count, density), 6000)
    bench.write("data.parquet", data)
    bench.write("sideband.parquet", bench.accepted(FOUR_WAVES, 2 * (size(data) - signal), density))
    bench.write("mc.parquet", bench.events(f"{FOUR_WAVES} --flat", 50_000))
    flags = f"--background sideband.parquet --background-method subtract --purity {PURITY}"
    return Toy(f"{FOUR_WAVES} {SAMPLES} {flags}", FOUR_WAVES)


def testing_absent(recipe: Recipe, width: float, bench: Bench) -> Toy:
    toy = recipe(bench)
    return Toy(toy.arguments.replace(FOUR_WAVES, with_absent_wave(bench, width)), toy.truth)


def bare_list(model: str, events: int, bench: Bench) -> Toy:
    """An embedded model without the starting values of its free components."""
    document = json.loads((ROOT / f"models/{model}.json").read_text())
    for component in document["isobar"]["components"]:
        for key in () if component.get("fixed") else ("magnitude", "phase", "re", "im"):
            component.pop(key, None)
    bench.write("data.parquet", bench.events(model, events))
    bench.write("mc.parquet", bench.events(f"{model} --flat", MC))
    return Toy(f"{write_json(bench, 'bare.json', document)} {SAMPLES}", model)


def weak_reference(bench: Bench) -> Toy:
    """The four waves, and a fifth that 2000 events hardly show. The second model has that one as its reference."""
    weak = {"name": "weak", "chain": "D0{f2(1270){Km, Kp}, pi0}", "magnitude": 0.6, "phase": 1}
    write_json(bench, "strong.json", {"extends": FOUR_WAVES, "isobar": {"components": [weak]}})
    swapped = [{"name": "K*+", "fixed": False}, {"name": "weak", "fixed": True}]
    write_json(bench, "weak.json", {"extends": "strong.json", "isobar": {"components": swapped}})
    bench.write("data.parquet", bench.events("strong.json", 2000))
    bench.write("mc.parquet", bench.events(f"{FOUR_WAVES} --flat", 30_000))
    return Toy(f"weak.json {SAMPLES}", "strong.json")


learned_peak = partial(learned, sideband=400, events=6000, density=narrow_peak)

PULLS: dict[str, Recipe] = {
    "plain": plain,
    "small_mc": partial(plain, mc=5 * DATA),
    "subtraction": subtraction,
    "sweights": sweights,
    "weights": partial(weighted, efficiency=deep_dip),
    "mild_weights": partial(weighted, efficiency=rising),
    "sideband_200": partial(learned, sideband=200),
    "sideband_1000": partial(learned, sideband=1000),
    "sideband_5000": partial(learned, sideband=5000),
    "sideband_300_impure": partial(learned, sideband=300, events=6000, purity=0.7),
    "sideband_300_ds": partial(learned, sideband=300, events=6000, purity=0.7, density=peaking_on_kstar, model=DS),
    "sideband_peak": learned_peak,
    "sideband_free_purity": learned_free_purity,
    "sideband_own_purities": learned_purity_per_event,
    "sidebands_shared": learned_twice,
    "sideband_signal_mc": learned_on_signal_mc,
    "sideband_tags": partial(tags, purity=0.85),
    "sideband_spin": partial(
        learned, sideband=2000, events=10_000, purity=0.9, density=forward_photons, model=RADIATIVE, mc=MC
    ),
    "signal_mc": signal_mc,
    "smeared_flat_mc": smeared_flat_mc,
    "two_data_sets": two_data_sets,
    "tags": tags,
    "asymmetry": asymmetry,
}
ABSENT_WAVES: dict[str, Recipe] = {
    "absent_sideband": partial(testing_absent, learned_peak, 0.008),
    "absent_weights": partial(testing_absent, PULLS["weights"], 0.02),
    "absent_subtraction": partial(testing_absent, subtracted_peak, 0.02),
}
BARE_LISTS: dict[str, Recipe] = {
    "bare_Ds_KKpi": partial(bare_list, DS, 4400),
    "bare_Ds_Kpipi": partial(bare_list, "besiii_Ds_Kpipi", 1400),
    "bare_Dp_pipipi": partial(bare_list, "e791_Dp_pipipi", 1200),
    "bare_D0_KSpipi": partial(bare_list, "babar_D0_KSpipi", 5000),
    "bare_D0_K3pi": partial(bare_list, "besiii_D0_K3pi", 4000),
}
REFERENCES: dict[str, Recipe] = {"weak_reference": weak_reference}
