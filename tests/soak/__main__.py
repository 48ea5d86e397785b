"""`python -m tests.soak`: rounds with consecutive seeds, until enough faults have struck or one has a finding."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.soak.round import Round

FAULTS_A_ROUND = 80


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.most_common())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="that of the first round")
    parser.add_argument("--messages", action="store_true", help="list what Spile has said, and how often")
    options = parser.parse_args()
    struck: Counter[str] = Counter()
    tally: Counter[str] = Counter()
    seed = options.seed
    while struck.total() < options.faults:
        folder, began = Path(tempfile.mkdtemp(prefix="spile-soak-")), time.monotonic()
        with Round(seed, folder) as played:
            print(f"seed {seed}: {played.title}", flush=True)
            played.play(min(FAULTS_A_ROUND, options.faults - struck.total()))
        if options.messages or played.findings:
            print(*(f"{count:6} {text}" for text, count in sorted(played.operation.errors.items())), sep="\n")
        print(f"  {played.struck.total()} faults in {time.monotonic() - began:.0f} s; {listed(played.tally)}")
        print(f"  new states that each reader checked under faults: {played.states}")
        if played.findings:
            print(*played.findings, f"the workspace and the local targets are in {folder}", sep="\n")
            return 1
        shutil.rmtree(folder)
        struck += played.struck
        tally += played.tally
        seed += 1
    print(f"{struck.total()} faults: {listed(struck)}\n{listed(tally)}; every target equals its source")
    return 0


if __name__ == "__main__":
    sys.exit(main())
