"""Times `representer fit`, `verify` and `svm-train` as whole processes on the same LIBSVM files.

Usage: against_libsvm.py DATA_FOLDER [WORKLOAD ...]

The folder holds adult, california, diamonds and shuttle as .csv.gz files. Needs scikit-learn, pandas,
LIBSVM's tools, GNU time, and a release build.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from common import REPRESENTER
from workloads import REAL

OUR_RUNS = 3


@dataclass(frozen=True)
class Rows:
    """What LIBSVM is given: hinge or ε = 0.1, with an RBF kernel."""

    data: str
    c: float
    gamma: float
    limit: int | None = None


@dataclass(frozen=True)
class Workload:
    rows: Rows
    loss: str
    parameters: dict[str, float] = field(default_factory=dict)


CALIFORNIA, ADULT_20K = Rows("california", 10, 1 / 8), Rows("adult", 1, 0.05, 20_000)
WORKLOADS = {
    "adult": Workload(Rows("adult", 1, 0.05), "hinge"),
    "california": Workload(CALIFORNIA, "epsilon-insensitive", {"epsilon": 0.1}),
    "diamonds": Workload(Rows("diamonds", 1, 0.05), "epsilon-insensitive", {"epsilon": 0.1}),
    "shuttle": Workload(Rows("shuttle", 100, 1 / 9), "hinge"),
    "squared": Workload(CALIFORNIA, "squared"),
    "huber": Workload(CALIFORNIA, "huber", {"delta": 0.5}),
    "soft-epsilon-insensitive": Workload(CALIFORNIA, "soft-epsilon-insensitive", {"epsilon": 0.1, "sharpness": 10}),
    "symmetric-logistic": Workload(CALIFORNIA, "symmetric-logistic", {"epsilon": 0.1}),
    "ultraflat": Workload(CALIFORNIA, "ultraflat", {"epsilon": 0.1, "sharpness": 10}),
    "pinball": Workload(CALIFORNIA, "pinball", {"quantile": 0.9}),
    "hinge": Workload(ADULT_20K, "hinge"),
    "soft-hinge": Workload(ADULT_20K, "soft-hinge", {"sharpness": 2}),
    "squared-hinge": Workload(ADULT_20K, "squared-hinge"),
    "logistic": Workload(ADULT_20K, "logistic"),
    "exponential": Workload(ADULT_20K, "exponential"),
}


def timed(command: list[object], scratch: Path) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output."""
    usage = scratch / "usage"
    start = time.perf_counter()
    words = map(str, ["time", "-f", "%M", "-o", usage, *command])
    output = subprocess.run(list(words), check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, int(usage.read_text()) / 1000, output


def median_run(command: list[object], scratch: Path) -> tuple[float, float, str]:
    return sorted(timed(command, scratch) for _ in range(OUR_RUNS))[OUR_RUNS // 2]


@cache
def prepare(rows: Rows, folder: Path, scratch: Path) -> tuple[Path, float]:
    """The rows as a LIBSVM file, and the seconds that `svm-train` takes on it."""
    x, y = REAL[rows.data].source(folder)
    path = scratch / f"{rows.data}-{rows.limit}.svm"
    with path.open("w") as file:
        for label, row in zip(y[: rows.limit].tolist(), x.tolist(), strict=False):
            print(label, *(f"{k}:{value}" for k, value in enumerate(row, 1) if value), file=file)
    task = ["-s", 0] if REAL[rows.data].loss == "hinge" else ["-s", 3, "-p", 0.1]
    command = ["svm-train", "-q", "-m", 4000, *task, "-c", rows.c, "-g", rows.gamma, path, scratch / "libsvm.model"]
    return path, timed(command, scratch)[0]


def compare(name: str, folder: Path, scratch: Path) -> str:
    workload = WORKLOADS[name]
    path, theirs = prepare(workload.rows, folder, scratch)
    command: list[object] = [REPRESENTER, "fit", path, "-o", scratch / "model.json", "--json", "--threads", 2]
    command += ["--loss", workload.loss, "-C", workload.rows.c, "--gamma", workload.rows.gamma]
    command += [f"--{parameter}={value}" for parameter, value in workload.parameters.items()]
    ours, megabytes, output = median_run(command, scratch)
    fit = json.loads(output)
    audit: list[object] = [REPRESENTER, "verify", scratch / "model.json", path, "--threads", 2]
    verifying = median_run(audit, scratch)[0]
    times = f"{theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}×"
    result = f"{fit['objective']:.8g} | {fit['relative_gap']:.0e}"
    return f"| {name} | {fit['n_rows']:,} | {times} | {megabytes:.0f} | {result} | {verifying:.2f} |"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| Workload | Rows | svm-train, s | fit, s | Ratio | MB | Objective | Gap | verify, s |")
    print("| --- " * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or WORKLOADS:
            print(compare(name, Path(sys.argv[1]), Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
