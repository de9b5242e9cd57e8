"""Time argand beside a peer on the same files, and print a Markdown table.

    python scripts/benchmark.py WORKLOAD... [--peer 'python jax_minuit.py']

A workload is a folder with start.json, data.parquet and mc.parquet. The peer is run with the folder as its
last argument, and must end with a line of JSON that has `nll`, `peak_rss_mb` and `timing_s.total`.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Run:
    seconds: float
    megabytes: float
    nll: float
    whole_seconds: float = 0.0
    goodness_seconds: float = 0.0


def run_argand(workload: Path, threads: int, *flags: str) -> Run:
    """The whole process less the stages after the covariance, which peers do not have."""
    with tempfile.TemporaryDirectory() as out:
        inputs = [workload / "start.json", "--data", workload / "data.parquet", "--mc", workload / "mc.parquet"]
        command = [ROOT / "target/release/argand", "fit", *inputs, "--out", out, "--quiet", f"--threads={threads}"]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([*map(str, command), *flags], stderr=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"argand failed on {workload}")
        result = json.loads(Path(out, "result.json").read_text())
    goodness, fractions = (result["timing_s"][stage] for stage in ("goodness", "fractions"))
    return Run(seconds - goodness - fractions, usage.ru_maxrss / 1024, result["nll"], seconds, goodness)


def run_peer(command: str, workload: Path) -> Run:
    output = subprocess.run([*shlex.split(command), workload], check=True, capture_output=True, text=True).stdout
    result = json.loads(output.splitlines()[-1])
    return Run(result["timing_s"]["total"], result["peak_rss_mb"], result["nll"])


def row(workload: Path, peer: str | None, threads: int, repeats: int) -> list[str]:
    """The best of several runs. The two programs take turns, so both meet the same load."""
    ours, reported, theirs = [], [], []
    for _ in range(repeats):
        ours.append(run_argand(workload, threads, "--no-report"))
        reported.append(run_argand(workload, threads))
        theirs += [run_peer(peer, workload)] if peer else []
    best = min(ours, key=lambda run: run.seconds)
    whole = min(run.whole_seconds for run in reported)
    cells = [workload.name, *(f"{seconds:.2f}" for seconds in (best.seconds, best.goodness_seconds, whole))]
    cells.append(f"{max(run.megabytes for run in reported):.0f}")
    if theirs:
        other = min(theirs, key=lambda run: run.seconds)
        cells += [f"{other.seconds:.2f}", f"{other.megabytes:.0f}", f"{other.seconds / best.seconds:.1f}"]
        cells.append(f"{best.nll - other.nll:+.4f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="+", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)

    header = ["Workload", "To covariance [s]", "Then χ² [s]", "With fractions and report [s]", "Peak [MiB]"]
    header += ["Peer [s]", "Peer [MiB]", "Ratio", "NLL − peer's"] if arguments.peer else []
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for workload in arguments.workloads:
        print("| " + " | ".join(row(workload, arguments.peer, arguments.threads, arguments.repeats)) + " |")


if __name__ == "__main__":
    main()
