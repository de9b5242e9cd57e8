"""Runs argand and its peers, and makes the files that they fit."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import Workload

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
PEERS = {"JAX": "jax_minuit.py", "laddu": "with_laddu.py"}
THREADS = 2
DATA_SEED = 1
MC_SEED = 2

# Variables of OpenBLAS could hold a peer to slower kernels.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT |= {"OMP_NUM_THREADS": str(THREADS), "RAYON_NUM_THREADS": str(THREADS)}


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    process = subprocess.run(words, cwd=ROOT, env=ENVIRONMENT, text=True, stdout=subprocess.PIPE)
    if process.returncode:
        raise SystemExit(f"this failed: {shlex.join(words)}")
    return process.stdout


@dataclass(frozen=True)
class Usage:
    seconds: float
    mebibytes: float


@dataclass(frozen=True)
class Fit:
    """For argand `seconds` is the whole process. A peer's leave out Python's start and its imports."""

    seconds: float
    mebibytes: float
    result: dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """`scale` multiplies the size of every sample, and `repeats` is the number of turns that each program takes.

    `analysis` is a file for `argand analyse`, if one is to be timed.
    """

    program: Path
    peers_environment: Path
    work: Path
    scale: float
    repeats: int
    analysis: Path | None

    @property
    def python(self) -> Path:
        return self.peers_environment / "bin/python"

    def install_peers(self) -> None:
        if not self.python.exists():
            output_of(sys.executable, "-m", "venv", self.peers_environment)
        output_of(self.python, "-m", "pip", "install", "--quiet", "--requirement", BENCHES / "peers/requirements.txt")

    def scaled(self, events: int) -> int:
        return round(events * self.scale)

    def generated(self, model: str, events: int, *, flat: bool) -> Path:
        """A sample as argand writes it, which is kept for later runs."""
        count = self.scaled(events)
        path = self.work / f"{Path(model).stem}-{'flat' if flat else 'data'}-{count}.parquet"
        if not path.exists():
            flags = ["--flat", f"--seed={MC_SEED}"] if flat else [f"--seed={DATA_SEED}"]
            output_of(self.program, "generate", model, f"--events={count}", f"--out={path}", "--quiet", *flags)
        return path

    def folder(self, workload: Workload) -> Path:
        """The folder with the workload's start.json, data.parquet and mc.parquet, which are made if need be."""
        folder = self.work / f"{workload.name}-{self.scale:g}"
        folder.mkdir(exist_ok=True)
        is_file = Path(workload.model).is_file()
        true_model = Path(workload.model).read_text() if is_file else output_of(self.program, "models", workload.model)
        (folder / "start.json").write_text(workload.starting_model(true_model))
        for role, events in [("data", workload.data_events), ("mc", workload.mc_events)]:
            target = folder / f"{role}.parquet"
            if not target.exists():
                source = self.generated(workload.model, events, flat=role == "mc")
                output_of(self.python, BENCHES / "peers/rewrite.py", source, target)
        return folder

    def time_argand(self, *arguments: object, threads: int = THREADS) -> Usage:
        words = [str(word) for word in (self.program, *arguments, "--quiet", f"--threads={threads}")]
        with tempfile.TemporaryFile("w+") as messages:
            began = time.perf_counter()
            process = subprocess.Popen(words, stderr=messages)
            _, status, resources = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            if status:
                messages.seek(0)
                raise SystemExit(f"{messages.read()}this failed: {shlex.join(words)}")
        return Usage(seconds, resources.ru_maxrss / 1024)

    def argand_fit(
        self,
        workload: Workload,
        *,
        is_default: bool = False,
        threads: int = THREADS,
        data: Path | None = None,
        mc: Path | None = None,
        out: Path | None = None,
    ) -> Fit:
        """Fit from one start without a report, or with no flags at all. `data` and `mc` replace the workload's own."""
        folder = self.folder(workload)
        flags = [f"--data={data or folder / 'data.parquet'}", f"--mc={mc or folder / 'mc.parquet'}"]
        if not is_default:
            flags += ["--starts=1", "--no-report"]
        with tempfile.TemporaryDirectory() as scratch:
            out = out or Path(scratch)
            usage = self.time_argand("fit", folder / "start.json", *flags, f"--out={out}", threads=threads)
            result = json.loads((out / "result.json").read_text())
        return Fit(usage.seconds, usage.mebibytes, result)

    def peer_fit(self, peer: str, workload: Workload) -> Fit:
        printed = output_of(self.python, BENCHES / "peers" / PEERS[peer], self.folder(workload))
        result = json.loads(printed.splitlines()[-1])
        return Fit(result["timing_s"]["total"], result["peak_mebibytes"], result)
