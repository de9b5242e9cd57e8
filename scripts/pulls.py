"""Fit toy experiments of Ds -> K K pi, each with its own flat MC, and print the pulls as a Markdown table.

    python scripts/pulls.py [--toys N] [--data N] [--mc N...]

The mass and the width of the phi float. Fits that cannot be trusted are counted and left out.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FLOATING = {"lineshape": {"breit_wigner": {"mass": {"free": True}, "width": {"free": True}}}}
MODEL = {"extends": "besiii_Ds_KKpi", "isobar": {"resonances": {"phi(1020)": FLOATING}}}


def argand(folder: str, line: str) -> Any:
    command = [str(ROOT / "target/release/argand"), *line.split(), "--json", "--force"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def rows(result: Any) -> dict[str, Any]:
    """The parameters and fractions of a command's output, by name."""
    parameters = {row["name"]: row for row in result.get("parameters", [])}
    return parameters | {f"fraction of {row['name']}": row for row in result.get("fractions", [])}


def pulls(toys: int, data: int, mc: int) -> tuple[dict[str, list[float]], int]:
    found: dict[str, list[float]] = {}
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(MODEL))
        truth = rows(argand(folder, "check model.json")) | rows(argand(folder, "fractions model.json"))
        for seed in range(toys):
            argand(folder, f"generate model.json --events {data} --seed {seed} --out data.parquet")
            argand(folder, f"generate model.json --events {mc} --flat --seed {seed} --out mc.parquet")
            result = argand(folder, "fit model.json --data data.parquet --mc mc.parquet --out fit --no-report")
            if result["status"] != "converged":
                failed += 1
                continue
            for name, row in rows(result).items():
                gap = row["value"] - truth[name]["value"]
                gap = math.remainder(gap, math.tau) if name.endswith("phase") else gap
                found.setdefault(name, []).append(gap / row["error"])
    return found, failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--toys", type=int, default=300)
    parser.add_argument("--data", type=int, default=2000)
    parser.add_argument("--mc", type=int, nargs="+", default=[20_000, 1_000_000])
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)

    runs = [pulls(arguments.toys, arguments.data, mc) for mc in arguments.mc]
    print("| Mean, width |" + "".join(f" {mc:,} MC events |" for mc in arguments.mc))
    print("|---" * (1 + len(runs)) + "|")
    for name in runs[0][0]:
        cells = [f"{statistics.mean(found[name]):+.2f}, {statistics.stdev(found[name]):.2f}" for found, _ in runs]
        print("| " + " | ".join([f"`{name}`", *cells]) + " |")
    print("| failed fits |" + "".join(f" {failed} |" for _, failed in runs))


if __name__ == "__main__":
    main()
