"""The camera experiment: tune on 240 of the 480 simulated ratings, test on the rest, beside other models."""

import argparse
import warnings
from collections import defaultdict

import numpy as np
from anfis_toolbox import ANFISRegressor
from sklearn.cluster import KMeans
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

import brb
from brb.tuning.restraints import broken_trends
from scheduler.data.make_camera_samples import NOISE, PATH, random_views, true_quality
from tests.brb.reference import camera_base


def features(x):
    """The rivals are given log distance, on which quality is smooth, and inputs from -1 to 1."""
    return np.column_stack([np.log(x[:, 0] / 32) / np.log(6.3), x[:, 1] / 45 - 1])


def fit_rivals(x, y, seed):
    """Each one's prediction function, on `features`."""
    network = MLPRegressor(
        hidden_layer_sizes=(8,), activation="tanh", solver="lbfgs", max_iter=500, random_state=seed
    )
    radial = make_pipeline(Nystroem(n_components=20, random_state=seed), RidgeCV(np.logspace(-4, 1, 6)))
    models = {
        "neural network": GridSearchCV(network, {"alpha": [0.001, 0.03, 0.3]}, cv=3),
        "fuzzy system (ANFIS)": ANFISRegressor(n_mfs=3, epochs=30, random_state=seed),
        "RBF network": GridSearchCV(radial, {"nystroem__gamma": [0.3, 1, 3]}, cv=3),
        "Gaussian process": GaussianProcessRegressor(RBF([1, 1]) + WhiteKernel(0.1), normalize_y=True),
    }
    clusters = KMeans(20, random_state=seed).fit(x)
    means = np.bincount(clusters.labels_, y) / np.bincount(clusters.labels_)
    fitted = {name: model.fit(x, y).predict for name, model in models.items()}
    return fitted | {"k-means": lambda rows: means[clusters.predict(rows)]}


def tune_good_bases(base, options):
    """The base is the truth itself, or nearly so: tuning on noisy ratings must not spoil it."""
    for label, bias in {"the truth": 0, "within 0.02 of the truth": 0.02}.items():
        changes = []
        for seed in range(options.repeats):
            random = np.random.default_rng(seed)
            x = random_views(random, 2240)
            truth = base.score(x) * (1 - bias)
            ratings = truth[:240] + random.normal(0, NOISE, 240)
            tuned = brb.tune(base, x[:240], ratings, seed=seed, seconds=options.seconds).rule_base
            before, after = (np.mean((each.score(x[240:]) - truth[240:]) ** 2) for each in (base, tuned))
            changes.append((after > before, after < before, after - before, bool(broken_trends(tuned))))
        worse, better, change, broken = np.sum(changes, axis=0)
        print(
            f"A base that is {label}: true error rose {worse:.0f} times and fell {better:.0f} times, "
            f"by {change / options.repeats:+.1e} on average; {broken:.0f} broke a trend."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: the samples are bundled")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=3, help="for each tuning")
    options = parser.parse_args()
    base, samples = camera_base(), np.loadtxt(PATH, delimiter=",", skiprows=1)
    errors, broken = defaultdict(list), 0
    for seed in range(options.repeats):
        train, test = np.split(np.random.default_rng(seed).permutation(samples), 2)
        tuned = brb.tune(base, train[:, :2], train[:, 2], seed=seed, seconds=options.seconds).rule_base
        broken += bool(broken_trends(tuned))
        with warnings.catch_warnings(action="ignore"):  # of convergence
            rivals = fit_rivals(features(train[:, :2]), train[:, 2], seed)
        predictions = {"rules, untuned": base.score(test[:, :2]), "rules, tuned": tuned.score(test[:, :2])}
        predictions |= {name: predict(features(test[:, :2])).ravel() for name, predict in rivals.items()}
        for name, predicted in predictions.items():
            errors[name].append(np.mean((predicted - [test[:, 2], true_quality(test[:, :2])]) ** 2, axis=1))
    print(f"{'model':<22}{'test MSE':>10}{'± s.e.':>10}{'noise-free':>12}   (the noise is {NOISE**2:g})")
    for name, runs in sorted(errors.items(), key=lambda entry: np.mean(entry[1], axis=0)[0]):
        (noisy, true), spread = np.mean(runs, axis=0), np.std(runs, axis=0)[0] / options.repeats**0.5
        print(f"{name:<22}{noisy:>10.5f}{spread:>10.5f}{true:>12.5f}")
    print(f"{broken} of {options.repeats} tuned bases break a trend.")
    tune_good_bases(base, options)


if __name__ == "__main__":
    main()
