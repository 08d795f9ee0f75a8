"""The counts detector on simulated and real series, beside a seasonal median and hmmlearn."""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn.hmm import GaussianHMM

from benchmarks.detect_simulation import STATE_MEANS, normal_series, with_events
from scheduler.detectors import CountsDetector
from scheduler.detectors.counts.hdp_hmm import MAX_STATES, Sampler, find_states
from scheduler.detectors.counts.readings import Readings

SETS = {
    "taxi": ["nyc_taxi"],
    "CalIt2": ["calit2"],
    "road sensors": ["speed_6005", "occupancy_6005", "TravelTime_387"],
}
ONE_ALARM = pd.Timedelta(hours=1)
BASELINE_QUANTILES = (0.99, 0.995, 0.999, 1)


def ours(method):
    def alerting_times(train, test):
        scores = CountsDetector.fit(train, method=method).score(test)
        return {"default": pd.DatetimeIndex(scores.time[scores.alert])}

    return alerting_times


def at_quantiles(normal_scores, scores, test):
    return {each: test.index[scores > np.quantile(normal_scores, each)] for each in BASELINE_QUANTILES}


def seasonal_median(train, test):
    def slot(frame):
        return (frame.index.day_of_week >= 5) * 24 + frame.index.hour

    def at_slots(profile, frame):
        return profile.reindex(slot(frame)).fillna(profile.median()).to_numpy()

    median = train.groupby(slot(train)).median()
    mad = (train - at_slots(median, train)).abs().groupby(slot(train)).median()
    mad = mad.clip(lower=0.1 * train.std(), axis=1)
    scores = [
        ((each - at_slots(median, each)).abs() / at_slots(mad, each)).max(axis=1) for each in (train, test)
    ]
    return at_quantiles(*scores, test)


def hmmlearn_surprise(train, test):
    centre, spread = train.mean(), train.std()
    model = GaussianHMM(6, n_iter=50, random_state=0).fit((train - centre) / spread)

    def surprise(frame):
        belief, found = np.full(6, 1 / 6), []
        for likelihood in np.exp(model._compute_log_likelihood(((frame - centre) / spread).to_numpy())):
            joint = belief @ model.transmat_ * likelihood + 1e-300
            belief = joint / joint.sum()
            found.append(-np.log(joint.sum()))
        return np.array(found)

    return at_quantiles(surprise(train), surprise(test), test)


def tally(times, events, test):
    """An alarm is a run of alerts at most an hour apart. It is true if one of them lies in an event."""
    times = times.unique().sort_values()
    inside = (times.to_numpy()[:, None] >= events.start.to_numpy()) & (
        times.to_numpy()[:, None] <= events.end.to_numpy()
    )
    alarm = (times.to_series().diff() > ONE_ALARM).cumsum().to_numpy()
    true_alarms = len(set(alarm[inside.any(axis=1)]))
    return np.array(
        [inside.any(axis=0).sum(), len(events), true_alarms, len(set(alarm)), len(times), len(test)]
    )


def figures(found, events, true_alarms, alarms, alerting, readings):
    recall, precision = found / events, true_alarms / max(alarms, 1)
    f1 = 2 * recall * precision / max(recall + precision, 1e-9)
    return {"events": f"{found}/{events}", "precision": precision, "F1": f1, "in alarm": alerting / readings}


def real_sets(folder):
    labels = pd.read_csv(folder / "labels.csv", parse_dates=["start", "end"]).query("split == 'test'")
    methods = {name: ours(name) for name in CountsDetector.methods}
    methods |= {"median and MAD": seasonal_median, "hmmlearn": hmmlearn_surprise}
    rows = {}
    for name, method in methods.items():
        for title, members in SETS.items():
            totals = {}
            for series in members:
                train, test = (
                    pd.read_csv(folder / part / f"{series}.csv", index_col=0, parse_dates=True).dropna()
                    for part in ("train", "test")
                )
                for threshold, times in method(train, test).items():
                    counted = tally(times, labels[labels.series == series], test)
                    totals[threshold] = totals.get(threshold, 0) + counted
            rows[name, title] = max((figures(*each) for each in totals.values()), key=lambda row: row["F1"])
    table = pd.DataFrame(rows).T.infer_objects()
    print("Real series. Each baseline gets the best of four thresholds for each set; ours has its default.")
    print(table.round(3), "\n\nMean F1\n", table.F1.groupby(level=0, sort=False).mean().round(3).to_string())


def simulated(step_min, seeds=10):
    rows = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        times, values, states = normal_series(rng, 8, step_min=step_min)
        found = find_states(values, np.ones(len(values), bool), rng)
        detector = CountsDetector.fit(Readings.of(times, "a", values), seed=seed)
        times, fresh, _ = normal_series(rng, 52, "2024-03-04", step_min)
        shifted, is_event = with_events(rng, fresh)
        alert = detector.score(Readings.of(times, "a", shifted)).alert
        row = {
            f"states (of {len(STATE_MEANS)})": len(found.mean),
            "share in the true state": (found.path == states).mean(),
            "recall": alert[is_event].mean(),
            "precision": is_event[alert].mean(),
        }
        alert = detector.with_rate(0.01).score(Readings.of(times, "a", shifted)).alert
        row |= {"recall at 0.01": alert[is_event].mean(), "precision at 0.01": is_event[alert].mean()}
        for rate in (0.05, 0.01, 0.001):
            alert = detector.with_rate(rate).score(Readings.of(times, "a", fresh)).alert
            row[f"false alarms ÷ the {rate:.2g} asked for"] = alert.mean() / rate
        rows.append(row)
    print(f"\nSteps of {step_min} min: eight normal weeks, then a year with 3σ shifts of eight steps")
    print(pd.DataFrame(rows).agg(["mean", "min", "max"]).T.round(3))


def cpu_ms(call, repeats):
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return 1000 * (time.process_time() - start) / repeats


def speed():
    rng = np.random.default_rng(0)
    print(f"\nCPU time with {MAX_STATES} states")
    for weeks in (6, 60, 600):
        values = normal_series(rng, weeks)[1]
        sweep_ms = cpu_ms(Sampler(values, np.ones(len(values), bool), rng).sweep, 10)
        peer = GaussianHMM(MAX_STATES, n_iter=1, implementation="scaling", random_state=0).fit(
            values[:, None]
        )
        peer.init_params = ""
        step_ms = cpu_ms(lambda: peer.fit(values[:, None]), 3)  # noqa: B023
        print(f"{len(values):>7,} readings: Gibbs sweep {sweep_ms:.2f} ms, hmmlearn EM step {step_ms:.2f} ms")
    for cells in (4, 16, 64):
        times = normal_series(rng, 4)[0]
        table = pd.DataFrame({f"c{cell}": normal_series(rng, 4)[1] for cell in range(cells)}, times)
        start = time.process_time()
        detector = CountsDetector.fit(table)
        fit_ms = 1000 * (time.process_time() - start)
        score_ms = cpu_ms(lambda: detector.score(table), 1)  # noqa: B023
        print(f"{cells:>7} cells, 4 weeks: fit {fit_ms / cells:.0f} ms a cell, score {score_ms / cells:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    logging.disable(logging.WARNING)
    real_sets(parser.parse_args().data / "counts")
    simulated(60)
    simulated(30)
    speed()


if __name__ == "__main__":
    main()
