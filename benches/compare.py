"""Time argand beside its peers on the same files, and print the tables of docs/performance.md.

The first run builds argand, installs the peers and makes the samples. The run fails if a peer's minimum differs
from argand's by more than 0.01 in NLL.
"""

import argparse
import json
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from programs import BENCHES, PEERS, ROOT, Bench, Fit, output_of
from workloads import (
    BARYONS,
    CASCADE,
    COMPARED,
    DALITZ,
    FOUR_BODY_MODEL,
    FOURBODY,
    SHAPES,
    THREE_BODY_MODEL,
    Workload,
    many_waves,
)

NLL_TOLERANCE = 0.01
STAGES = ["prepare", "minimise", "errors", "goodness", "fractions"]
STUDIES = [["significance"], ["systematics"], ["toys", "--toys=200"]]
WAVES = [60, 200]
# The cases of the `gradient` benchmark in kernels.rs: a model, its events and its waves.
PASSES = [(THREE_BODY_MODEL, 100_000, 6), (FOUR_BODY_MODEL, 20_000, 23), (FOUR_BODY_MODEL, 1_000_000, 23)]
NANOSECONDS = {"µs": 1e3, "ms": 1e6}
# The tutorial's search starts from the first two of these resonances, and the data hold all five.
TUTORIAL_CHAINS = [
    "Ds+{K*(892){Km, pip}, Kp}",
    "Ds+{phi(1020){Km, Kp}, pip}",
    "Ds+{f0(980){Km, Kp}, pip}",
    "Ds+{K0*(1430){Km, pip}, Kp}",
    "Ds+{f0(1710){Km, Kp}, pip}",
]

# A table's header, and then its rows.
Table = Iterator[list[str]]


def fastest(fits: Iterable[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.seconds)


def jobs(bench: Bench) -> Table:
    """Each job beside J, the bare fit by JAX of its workload, or of `fourbody` if JAX has no code for it.

    The programs take turns, so that all meet the same load.
    """
    seconds: dict[tuple[str, str], list[float]] = {}
    baselines: dict[str, list[float]] = {workload.name: [] for workload in COMPARED}
    for _ in range(bench.repeats):
        for workload in [*COMPARED, CASCADE, BARYONS]:
            bare = fastest(bench.argand_fit(workload) for _ in range(3))
            seconds.setdefault(("`fit --starts 1 --no-report`", workload.name), []).append(bare.seconds)
            if workload in COMPARED:
                baseline = bench.peer_fit("JAX", workload)
                nll_gap(workload.name, "JAX", baseline, bare)
                baselines[workload.name].append(baseline.seconds)
        for workload in [*COMPARED, CASCADE]:
            seconds.setdefault(("`fit`", workload.name), []).append(bench.argand_fit(workload, is_default=True).seconds)
        with tempfile.TemporaryDirectory() as out:
            bench.argand_fit(FOURBODY, is_default=True, out=Path(out))
            for study in STUDIES:
                seconds.setdefault((f"`{' '.join(study)}`", FOURBODY.name), []).append(
                    bench.time_argand(*study, out).seconds
                )

    yield ["Job", "Workload", "Time [s]", "J [s]", "Time / J"]
    for (job, name), times in seconds.items():
        yield beside_baseline(job, f"`{name}`", min(times), baselines.get(name, baselines[FOURBODY.name]))
    if bench.analysis:
        with tempfile.TemporaryDirectory() as out:
            whole = bench.time_argand("analyse", bench.analysis, f"--out={out}").seconds
        yield beside_baseline("`analyse`", bench.analysis.parent.name, whole, baselines[FOURBODY.name])


def beside_baseline(job: str, workload_name: str, seconds: float, baselines: list[float]) -> list[str]:
    ratio = seconds / min(baselines)
    shown = f"{ratio:.1f}" if ratio > 0.95 else f"1/{1 / ratio:.1f}"
    return [job, workload_name, f"{seconds:.3g}", f"{min(baselines):.3g}", shown]


def peers(bench: Bench) -> Table:
    """One start without a report, beside the bare fit of each peer."""
    yield ["Workload", "argand", *PEERS, "NLL gap"]
    for workload in COMPARED:
        own_fits: list[Fit] = []
        peer_fits: dict[str, list[Fit]] = {peer: [] for peer in PEERS}
        for _ in range(bench.repeats):
            own_fits += [bench.argand_fit(workload) for _ in range(3)]
            for peer, fits in peer_fits.items():
                fits.append(bench.peer_fit(peer, workload))
        ours = fastest(own_fits)
        theirs = [fastest(fits) for fits in peer_fits.values()]
        gaps = [nll_gap(workload.name, peer, fit, ours) for peer, fits in peer_fits.items() for fit in fits]
        yield [
            f"`{workload.name}`",
            *(f"{fit.seconds:.3g} s, {fit.mebibytes:.0f} MiB" for fit in (ours, *theirs)),
            f"{max(gaps):.0e}",
        ]


def waves(bench: Bench) -> Table:
    """One start without a report, with more and more waves on the same numbers of events."""
    yield ["Waves", "Pairs", "Time [s]", "Memory [MiB]"]
    for count in WAVES:
        model = bench.work / f"waves_{count}.json"
        model.write_text(many_waves(count))
        workload = Workload(model.stem, str(model), data_events=50_000, mc_events=500_000)
        fit = fastest(bench.argand_fit(workload) for _ in range(bench.repeats))
        yield [str(count), f"{math.comb(count, 2):,}", f"{fit.seconds:.3g}", f"{fit.mebibytes:.0f}"]


def nll_gap(workload_name: str, peer: str, theirs: Fit, ours: Fit) -> float:
    """Times compare only if the programs have done the same job, so another minimum ends the run."""
    gap: float = abs(theirs.result["nll"] - ours.result["nll"])
    if not gap <= NLL_TOLERANCE:
        raise SystemExit(
            f"`{workload_name}`: {peer} ends at NLL {theirs.result['nll']:.4f} and argand at {ours.result['nll']:.4f}"
        )
    return gap


def scaling(bench: Bench) -> Table:
    """Threads are compared on the default fit. Both sizes of MC are files that argand wrote, and so are read alike."""
    yield ["Workload", "One thread / two", "Same bits", "Ten times the MC: time", "Memory [MiB]", "Minimising [s]"]
    for workload in COMPARED:
        usual_mc = bench.generated(workload.model, workload.mc_events, flat=True)
        tenfold_mc = bench.generated(workload.model, 10 * workload.mc_events, flat=True)
        turns = [
            {
                "one thread": bench.argand_fit(workload, is_default=True, threads=1),
                "two threads": bench.argand_fit(workload, is_default=True),
                "usual": bench.argand_fit(workload, mc=usual_mc),
                "tenfold": bench.argand_fit(workload, mc=tenfold_mc),
            }
            for _ in range(bench.repeats)
        ]
        best = {case: fastest(turn[case] for turn in turns) for case in turns[0]}
        untimed = {case: fit.result | {"timing_s": None} for case, fit in best.items()}
        yield [
            f"`{workload.name}`",
            f"{best['one thread'].seconds / best['two threads'].seconds:.2f}",
            "yes" if untimed["one thread"] == untimed["two threads"] else "no",
            f"× {best['tenfold'].seconds / best['usual'].seconds:.1f}",
            " → ".join(f"{best[case].mebibytes:.0f}" for case in ("usual", "tenfold")),
            " → ".join(f"{best[case].result['timing_s']['minimise']:.3f}" for case in ("usual", "tenfold")),
        ]


def stages(bench: Bench) -> Table:
    """The share of each stage in argand's time, also for the workloads that no peer fits."""
    yield ["Workload", "Time [s]", *(f"`{stage}` [%]" for stage in STAGES), "The rest [%]"]
    for workload in [*COMPARED, CASCADE, BARYONS]:
        fit = fastest(bench.argand_fit(workload) for _ in range(bench.repeats))
        shares = [100 * fit.result["timing_s"][stage] / fit.seconds for stage in STAGES]
        yield [f"`{workload.name}`", f"{fit.seconds:.3g}", *(f"{share:.0f}" for share in (*shares, 100 - sum(shares)))]


def floor(bench: Bench) -> Table:
    """One pass over cached amplitudes. This runs `cargo bench`, so neither --program nor --scale applies."""
    yield ["Events × waves", "argand [ns an event]", "Floor [ns an event]", "Ratio"]
    floor_program = bench.work / "floor"
    output_of("cc", "-O3", "-march=native", "-fopenmp", BENCHES / "floor.c", "-lm", "-o", floor_program)
    printed = output_of("cargo", "bench", "--locked", "--bench", "kernels", "--", "gradient")
    for model, events, waves in PASSES:
        (timing,) = re.finditer(rf'"{model}", {events}\)\s+(?P<fastest>[\d.]+) (?P<unit>\S+)', printed)
        ours = float(timing["fastest"]) * NANOSECONDS[timing["unit"]] / events
        least = min(json.loads(output_of(floor_program, events, waves))["pass_ns"] for _ in range(10))
        yield [f"{events:,} × {waves}", f"{ours:.2f}", f"{least:.2f}", f"{ours / least:.2f}"]


def commands(bench: Bench) -> Table:
    """One run of each of the other commands."""
    yield ["Command", "Time [s]"]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        flat_mc = bench.generated(THREE_BODY_MODEL, 1_000_000, flat=True)
        fit_for_search(bench, out / "search", flat_mc)
        toy_data = bench.generated(THREE_BODY_MODEL, 10_000, flat=False)
        bench.time_argand("fit", THREE_BODY_MODEL, f"--data={toy_data}", f"--mc={flat_mc}", f"--out={out / 'toys'}")
        arguments = {
            "`demo`": ["demo", f"--out={out / 'demo'}"],
            "`background`": [
                "background",
                THREE_BODY_MODEL,
                f"--sample={bench.generated(THREE_BODY_MODEL, 50_000, flat=False)}",
                f"--mc={bench.generated(THREE_BODY_MODEL, 150_000, flat=True)}",
                f"--out={out / 'shape.json'}",
            ],
            "`fit`, semileptonic": [
                "fit",
                "besiii_Dp_Kpienu",
                f"--data={bench.generated('besiii_Dp_Kpienu', 18_262, flat=False)}",
                f"--mc={bench.generated('besiii_Dp_Kpienu', 500_000, flat=True)}",
                f"--out={out / 'semileptonic'}",
            ],
            "`two-body`": ["two-body", "two_body_pv", "--starts=500"],
            "`search`": ["search", str(out / "search")],
            "`toys`": ["toys", str(out / "toys"), f"--toys={bench.scaled(1000)}"],
        }
        for command, words in arguments.items():
            yield [command, f"{bench.time_argand(*words).seconds:.1f}"]


def fit_for_search(bench: Bench, folder: Path, mc: Path) -> None:
    """Make the tutorial's first fit, which lacks three of the resonances in its data."""
    final = [{"label": "Km", "particle": "K-"}, {"label": "Kp", "particle": "K+"}, {"label": "pip", "particle": "pi+"}]
    decay = {"parent": {"particle": "Ds+"}, "final": final}
    truth = folder.with_name("truth.json")
    truth.write_text(json.dumps({"decay": decay, "isobar": {"components": TUTORIAL_CHAINS}}))
    start = folder.with_name("start.json")
    start.write_text(json.dumps({"decay": decay, "isobar": {"components": TUTORIAL_CHAINS[:2]}}))
    data = folder.with_name("data.parquet")
    bench.time_argand("generate", truth, f"--events={bench.scaled(100_000)}", "--seed=1", f"--out={data}")
    bench.time_argand("fit", start, f"--data={data}", f"--mc={mc}", f"--out={folder}")


def large(bench: Bench) -> Table:
    """10⁷ data and 10⁸ MC events, which take 11 GB of disk."""
    yield ["Workload", "Whole [s]", *(f"`{stage}` [s]" for stage in STAGES), "Steps", "Memory [MiB]"]
    data = bench.generated(THREE_BODY_MODEL, 10**7, flat=False)
    mc = bench.generated(THREE_BODY_MODEL, 10**8, flat=True)
    for workload in [DALITZ, SHAPES]:
        fit = bench.argand_fit(workload, data=data, mc=mc)
        yield [
            f"`{workload.name}`",
            f"{fit.seconds:.1f}",
            *(f"{fit.result['timing_s'][stage]:.1f}" for stage in STAGES),
            str(fit.result["steps"]),
            f"{fit.mebibytes:.0f}",
        ]


PARTS: dict[str, Callable[[Bench], Table]] = {
    part.__name__: part for part in (jobs, peers, scaling, waves, large, stages, floor, commands)
}


def print_table(table: Table) -> None:
    header = next(table)
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in table:
        print("| " + " | ".join(row) + " |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="the tables; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on every sample's size, such as 0.05")
    parser.add_argument("--repeats", type=int, default=4, help="the turns of which the best counts; by default 4")
    parser.add_argument("--program", type=Path, help="the argand to time; by default a release build is made")
    parser.add_argument("--analysis", type=Path, help="an analysis file, whose `analyse` is timed among the jobs")
    parser.add_argument("--work", type=Path, default=ROOT / "target/benchmark", help="the folder for the samples")
    parser.add_argument("--venv", type=Path, help="the peers' virtual environment; by default WORK/peers")
    arguments = parser.parse_args()
    if not arguments.scale > 0 or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    if arguments.program and not arguments.program.is_file():
        parser.error(f"--program: there is no file {arguments.program}")
    return arguments


def built_program() -> Path:
    output_of("cargo", "build", "--release", "--locked", "--bin", "argand")
    metadata = json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1"))
    return Path(metadata["target_directory"], "release/argand")


def main() -> None:
    arguments = parse_arguments()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        program=(arguments.program or built_program()).absolute(),
        peers_environment=(arguments.venv or arguments.work / "peers").absolute(),
        work=arguments.work.absolute(),
        scale=arguments.scale,
        repeats=arguments.repeats,
        analysis=arguments.analysis and arguments.analysis.absolute(),
    )
    bench.install_peers()
    for part in arguments.parts:
        print_table(PARTS[part](bench))


if __name__ == "__main__":
    main()
