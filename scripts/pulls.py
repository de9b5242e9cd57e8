"""Fit toy experiments with each kind of likelihood, and print their pulls as a Markdown table.

    pip install -r scripts/requirements.txt
    python scripts/pulls.py [--toys N] [--cases NAME...] [--details]

Every toy has its own data and its own MC. A parameter's pull divides by both of its errors in quadrature, and
a fraction's by its `error`. Fits that cannot be trusted are counted and left out.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from toy_samples import ROOT, Bench, Events, joined, peaking_on_kstar, s_weights, sloping, with_charges

MODEL, FLAT = "besiii_Ds_KKpi", "besiii_Ds_KKpi --flat"
SAMPLES = "--data data.parquet --mc mc.parquet"
DATA, MC, PURITY = 4000, 60_000, 0.8
# Toys are shared out in runs of this many, each with its own seed, so the table does not depend on the cores.
RUN = 250
PAIRS = ROOT / "examples/pairs"
TAGS = {
    "Kenu": ('{"r":0,"coherence":1,"phase":0}', 12_000),
    "Kpi": ('{"r":0.0586,"coherence":1,"phase":3.33}', 12_000),
    "KK": ('{"cp_even_fraction":1}', 3000),
    "KSpi0": ('{"cp_even_fraction":0}', 3000),
}


def with_floating_phi(width: float) -> str:
    shape = {"mass": {"free": True}, "width": {"value": width, "free": True}}
    return json.dumps(
        {"extends": MODEL, "isobar": {"resonances": {"phi(1020)": {"lineshape": {"breit_wigner": shape}}}}}
    )


def plain(bench: Bench, mc: int = 200_000) -> str:
    bench.write("data.parquet", bench.events(MODEL, DATA))
    bench.write("mc.parquet", bench.events(FLAT, mc))
    return f"{MODEL} {SAMPLES}"


def small_mc(bench: Bench) -> str:
    return plain(bench, 5 * DATA)


def mixed(bench: Bench, background: Callable[[int], Events], events: int = DATA) -> tuple[Events, int]:
    """Signal followed by background, and how much of it is signal."""
    signal = int(bench.rng.binomial(events, PURITY))
    return joined(bench.events(MODEL, signal), background(events - signal)), signal


def like_signal(bench: Bench) -> Callable[[int], Events]:
    """A background that vanishes where the signal does, as subtraction needs."""
    return lambda count: bench.accepted(MODEL, count, sloping)


def subtraction(bench: Bench) -> str:
    bench.write("data.parquet", mixed(bench, like_signal(bench))[0])
    bench.write("sideband.parquet", like_signal(bench)(DATA // 2))
    bench.write("mc.parquet", bench.events(FLAT, MC))
    return f"{MODEL} {SAMPLES} --background sideband.parquet --background-method subtract --purity {PURITY}"


def sweights(bench: Bench) -> str:
    events, signal = mixed(bench, like_signal(bench))
    bench.write("data.parquet", events | {"weight": s_weights(bench.rng, signal, DATA - signal)})
    bench.write("mc.parquet", bench.events(FLAT, MC))
    return f"{MODEL} {SAMPLES}"


def learned(bench: Bench) -> str:
    if not (bench.folder / "shape.json").exists():
        bench.write("sideband.parquet", bench.accepted(FLAT, 50_000, peaking_on_kstar))
        bench.write("mc.parquet", bench.events(FLAT, 150_000))
        bench.argand(f"background {MODEL} --sample sideband.parquet --mc mc.parquet --out shape.json")
    bench.write("data.parquet", mixed(bench, lambda count: bench.accepted(FLAT, count, peaking_on_kstar))[0])
    bench.write("mc.parquet", bench.events(FLAT, MC))
    return f"{MODEL} {SAMPLES} --background shape.json --purity {PURITY}"


def signal_mc(bench: Bench) -> str:
    """The MC was generated with a phi that is a tenth too wide."""
    (bench.folder / "model.json").write_text(with_floating_phi(0.004249))
    (bench.folder / "generator.json").write_text(with_floating_phi(0.0047))
    bench.write("data.parquet", bench.smeared(bench.events("model.json", DATA), 0.004))
    bench.write("mc.parquet", bench.smeared(bench.events("generator.json", 5 * DATA), 0.004))
    return f"model.json {SAMPLES} --mc-model generator.json"


def two_data_sets(bench: Bench) -> str:
    """One has a sloping efficiency. The other has a background, given as a column, and a free purity."""
    bench.write("a.parquet", bench.accepted(MODEL, DATA // 2, sloping))
    bench.write("a_mc.parquet", bench.accepted(FLAT, MC // 2, sloping))
    data = mixed(bench, lambda count: bench.accepted(FLAT, count, peaking_on_kstar), DATA // 2)[0]
    for name, events in [("b.parquet", data), ("b_mc.parquet", bench.events(FLAT, MC // 2))]:
        bench.write(name, events | {"density": peaking_on_kstar(events)})
    sets = [
        {"name": "a", "data": "a.parquet", "mc": "a_mc.parquet"},
        {"name": "b", "data": "b.parquet", "mc": "b_mc.parquet", "background_column": "density", "purity": "free"},
    ]
    (bench.folder / "analysis.json").write_text(json.dumps({"model": MODEL, "datasets": sets}))
    return "analysis.json"


def tags(bench: Bench) -> str:
    """D0 -> KS pi pi against two flavour tags and both CP eigenstates, with the hadronic tag's phase free."""
    shutil.copytree(PAIRS, bench.folder, dirs_exist_ok=True)
    for name, (tag, events) in TAGS.items():
        bench.write(f"{name}.parquet", bench.events(f"KSpipi.json --tag {tag}", events))
    bench.write("flat.parquet", bench.events("KSpipi.json --flat", MC))
    return "tags.json"


def asymmetry(bench: Bench) -> str:
    """The phi's asymmetry is 5%. A generated file has one charge after the other, so it cannot be a pool."""
    shutil.copytree(PAIRS, bench.folder, dirs_exist_ok=True)
    bench.argand(f"generate KKpi_cp.json --events {2 * DATA} --seed {bench.rng.integers(2**62)} --out data.parquet")
    bench.write("mc.parquet", with_charges(bench.events(FLAT, 2 * MC)))
    return f"KKpi_cp.json {SAMPLES}"


CASES: dict[str, Callable[[Bench], str]] = {
    case.__name__: case
    for case in (plain, small_mc, subtraction, sweights, learned, signal_mc, two_data_sets, tags, asymmetry)
}
TRUE_MODELS = {"signal_mc": "model.json", "tags": "KSpipi.json", "asymmetry": "KKpi_cp.json"}


def rows(result: Any) -> dict[str, Any]:
    """The parameters, fractions and derived quantities of a command's output, by name."""
    parameters = {row["name"]: row for row in result.get("parameters", [])}
    fractions = {f"fraction of {row['name']}": row | {"error_mc": 0} for row in result.get("fractions", [])}
    return parameters | fractions | {row["name"]: row | {"error_mc": 0} for row in result.get("derived", [])}


def run(program: Path, case: str, first: int, toys: int) -> list[dict[str, float]]:
    """The pulls of each toy whose fit can be trusted."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(program, Path(folder), np.random.default_rng([list(CASES).index(case), first]))
        truth: dict[str, Any] = {"b.purity": {"value": PURITY}, "Kpi.tag.phase": {"value": 3.33}}
        for toy in range(toys):
            line = CASES[case](bench)
            if toy == 0:
                for command in ("check", "fractions", "derive") if case == "asymmetry" else ("check", "fractions"):
                    truth |= rows(bench.argand(f"{command} {TRUE_MODELS.get(case, MODEL)}"))
            result = bench.argand(f"fit {line} --out fit --no-report --draws 200 --seed {first + toy}")
            if result["status"] == "converged":
                found.append({name: pull(name, row, truth[name]["value"]) for name, row in rows(result).items()})
    return found


def pull(name: str, row: Any, truth: float) -> float:
    gap = math.remainder(row["value"] - truth, math.tau) if name.endswith("phase") else row["value"] - truth
    return float(gap / math.hypot(row["error"], row["error_mc"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--toys", type=int, default=1000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--details", action="store_true", help="a row for each parameter and fraction")
    parser.add_argument("--program", type=Path, help="by default the release build is made and used")
    arguments = parser.parse_args()
    if arguments.program is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    program, toys = (arguments.program or ROOT / "target/release/argand").resolve(), arguments.toys

    print("| Case | Failed fits | Means | Widths | Outside ±0.25 or 0.9–1.1 (mean, width) |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for case in arguments.cases:
            runs = [pool.submit(run, program, case, first, min(RUN, toys - first)) for first in range(0, toys, RUN)]
            fits = [fit for own in runs for fit in own.result()]
            pulls = np.array([list(fit.values()) for fit in fits])
            means, widths = pulls.mean(axis=0), pulls.std(axis=0, ddof=1)
            listed = [
                f"`{name}` {mean:+.2f}, {width:.2f}"
                for name, mean, width in zip(fits[0], means, widths, strict=True)
                if arguments.details or abs(mean) > 0.25 or not 0.9 <= width <= 1.1
            ]
            ranges = f"{means.min():+.2f} to {means.max():+.2f} | {widths.min():.2f} to {widths.max():.2f}"
            print(f"| {case} | {toys - len(fits)} of {toys} | {ranges} | {'; '.join(listed) or 'none'} |", flush=True)


if __name__ == "__main__":
    main()
