"""Fit correct toys, and print how flat the p-values of the four-body goodness of fit and of the CP test are.

    python scripts/p_values.py ARGAND [--toys N]

Every toy has its own data and its own MC.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from toy_samples import ROOT, Bench, with_charges

MODEL, DATA, MC = "besiii_Dp_Kpienu", 1000, 50_000


def kolmogorov(p_values: list[float]) -> float:
    """The probability that a uniform sample lies further from uniform."""
    count, terms = len(p_values), np.arange(1, 101)
    distance = np.abs(np.sort(p_values) - (np.arange(count) + 0.5) / count).max() + 0.5 / count
    return float(2 * np.sum((-1.0) ** (terms - 1) * np.exp(-2 * count * (terms * distance) ** 2)))


def cp_p_value(bench: Bench) -> list[float]:
    """Of a fit with four free parts of epsilon to events without CP violation, unless it fails."""
    shutil.copy(ROOT / "examples/pairs/KKpi_cp.json", bench.folder)
    bench.write("data.parquet", with_charges(bench.events("besiii_Ds_KKpi", 8000)))
    bench.write("mc.parquet", with_charges(bench.events("besiii_Ds_KKpi --flat", 100_000)))
    result = bench.argand("fit KKpi_cp.json --data data.parquet --mc mc.parquet --out fit --draws 0 --no-report")
    return [result["cp_test"]["p_value"]] if "cp_test" in result else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--toys", type=int, default=200)
    arguments = parser.parse_args()
    found: dict[str, list[float]] = {"adaptive bins": [], "nearest neighbours": [], "CP": []}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.program.resolve(), Path(folder), np.random.default_rng(1))
        for toy in range(arguments.toys):
            bench.argand(f"generate {MODEL} --events {DATA} --seed {toy} --out data.parquet")
            bench.argand(f"generate {MODEL} --flat --events {MC} --seed {toy} --out mc.parquet")
            fit = f"fit {MODEL} --data data.parquet --mc mc.parquet --out fit --draws 0 --seed {toy}"
            if goodness := bench.argand(fit)["goodness_of_fit"]:
                found["adaptive bins"].append(goodness["p_value"])
                found["nearest neighbours"] += [test["p_value"] for test in goodness["neighbours"]]
            found["CP"] += cp_p_value(bench)
    for name, values in found.items():
        low = np.mean(np.array(values) < 0.05)
        print(f"{name}: {len(values)} toys, {low:.1%} below 0.05, Kolmogorov p = {kolmogorov(values):.3f}")


if __name__ == "__main__":
    main()
