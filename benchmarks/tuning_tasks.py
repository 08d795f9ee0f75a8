"""Three usual tasks for belief rule bases, and desdeo-brb's best trainer on each."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from desdeo_brb import BRBModel

import brb


@dataclass
class Task:
    terms: list
    grades: list
    train: tuple
    test: tuple
    truth: object
    """Sets the starting beliefs at the terms. With none, they start even."""
    backend: str
    method: str

    def peer(self):
        start = self.truth and (lambda point: self.truth(point[np.newaxis])[0])
        terms = [np.array(each, dtype=float) for each in self.terms]
        return BRBModel(terms, np.array(self.grades, float), initial_rule_fn=start, backend=self.backend)

    def base(self):
        """The very base that the peer starts from."""
        peer = self.peer().rule_base
        return brb.from_dict(
            {
                "attributes": {
                    f"x{i}": {"terms": {f"t{j}": float(at) for j, at in enumerate(terms)}}
                    for i, terms in enumerate(self.terms)
                },
                "output": {"grades": {f"g{n}": utility for n, utility in enumerate(self.grades)}},
                "rules": [
                    {
                        "if": {f"x{i}": f"t{j}" for i, j in enumerate(conditions)},
                        "then": {f"g{n}": belief for n, belief in enumerate(beliefs)},
                    }
                    for conditions, beliefs in zip(
                        peer.rule_antecedent_indices, peer.belief_degrees.tolist(), strict=True
                    )
                ],
            }
        )

    def test_mse(self, predict):
        return float(np.mean((predict(self.test[0]) - self.test[1]) ** 2))

    def train_peer(self, seed):
        """The peer's test MSE, its seconds and its CPU seconds."""
        model = self.peer()
        # Its default of 1,000 generations takes over ten minutes. The time target is harder against ten.
        options = {"de": {"seed": seed, "maxiter": 10}} if self.method == "DE+SLSQP" else None
        started, started_cpu = time.perf_counter(), time.process_time()
        model.fit(*self.train, method=self.method, optimizer_options=options)
        seconds = time.perf_counter() - started, time.process_time() - started_cpu
        return self.test_mse(model.predict_values), *seconds


def _sampled(truth, low, high, width, seed):
    points = np.random.default_rng(seed).uniform(low, high, (2, 1000, width))
    return [(x, truth(x)) for x in points]


def sine(seed, data):
    def truth(x):
        return x[:, 0] * np.sin(x[:, 0] ** 2)

    rows = _sampled(truth, 0, 3, 1, seed)
    return Task([np.linspace(0, 3, 7)], [-2.5, -1, 1, 2, 3], *rows, truth, "numpy", "DE+SLSQP")


def himmelblau(seed, data):
    def truth(x):
        return (x[:, 0] ** 2 + x[:, 1] - 11) ** 2 + (x[:, 0] + x[:, 1] ** 2 - 7) ** 2

    rows = _sampled(truth, -6, 6, 2, seed)
    return Task([np.linspace(-6, 6, 7)] * 2, [0, 200, 500, 1000, 2200], *rows, truth, "jax", "L-BFGS-B")


def pipeline(seed, data):
    readings = np.loadtxt(Path(data) / "brb" / "pipeline_leak.csv", delimiter=",", skiprows=1)
    parts = np.split(np.random.default_rng(seed).permutation(readings), [500])
    terms = [[-10, -5, -3, -1, 0, 1, 2, 3], [-0.042, -0.025, -0.01, 0, 0.01, 0.025, 0.042]]
    rows = [(part[:, :2].copy(), part[:, 2].copy()) for part in parts]
    return Task(terms, [0, 2, 4, 6, 8], *rows, None, "numpy", "SLSQP")


TASKS = {"sine": sine, "himmelblau": himmelblau, "pipeline": pipeline}
