"""`brb.tune` beside desdeo-brb's best trainer, from the same base on the same rows, in CPU seconds."""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import brb
from benchmarks.tuning_tasks import TASKS


def tuned(task, seed, seconds, scale=1.0):
    """Test MSE and CPU seconds, with the targets and the grades multiplied by `scale`."""
    base = task.base()
    base = replace(base, output=replace(base.output, utilities=tuple(scale * np.array(task.grades))))
    started = time.process_time()
    found = brb.tune(base, task.train[0], scale * task.train[1], seed=seed, seconds=seconds)
    spent_s = time.process_time() - started
    return task.test_mse(lambda x: found.rule_base.score(x) / scale), spent_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder that holds brb/pipeline_leak.csv")
    parser.add_argument("--seeds", type=int, default=1, help="each takes about two minutes")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--peer-results", type=Path, help="a JSON file that keeps the peer's runs for reuse")
    options = parser.parse_args()
    kept = options.peer_results
    peer_runs = json.loads(kept.read_text()) if kept and kept.exists() else {}
    tuned(TASKS["sine"](0, None), 0, 0.1)  # loads the compiled code
    print(
        "Mean test MSE (CPU s): desdeo-brb | ours in a tenth of that | in equal time | tenth, x1000 | /1000"
    )
    for name in options.tasks:
        rows = []
        for seed in range(options.seeds):
            task = TASKS[name](seed, options.data)
            if (key := f"{name} {seed}") not in peer_runs:
                peer_runs[key] = task.train_peer(seed)
                if kept:
                    kept.write_text(json.dumps(peer_runs))
            peer_mse, _, peer_s = peer_runs[key]
            trials = [(peer_s / 10, 1), (peer_s, 1), (peer_s / 10, 1e3), (peer_s / 10, 1e-3)]
            rows.append([(peer_mse, peer_s), *(tuned(task, seed, *trial) for trial in trials)])
        results = np.array(rows)
        wins = (results[:, 1, 0] <= results[:, 0, 0]).sum()
        cells = " | ".join(f"{mse:.4g} ({seconds:.1f})" for mse, seconds in results.mean(axis=0))
        print(f"{name:<11}{cells}; a tenth wins on {wins} of {options.seeds} seeds", flush=True)


if __name__ == "__main__":
    main()
