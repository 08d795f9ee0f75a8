"""What holds for every kind of detector."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brb.errors import InputError
from scheduler.detectors import CountsDetector, ImageDetector, SoundDetector, batches
from scheduler.detectors.calibration import find_knots, rarity

FIXTURES = Path(__file__).parents[1] / "fixtures" / "detectors-format-1"
every_kind = pytest.mark.parametrize("fitted", ["counts", "sound", "vae", "patches"], indirect=True)
file_kinds = pytest.mark.parametrize("fitted", ["sound", "vae"], indirect=True)


def rewritten(model, path, **changes):
    with np.load(model) as stored:
        np.savez(
            path, **{name: value for name, value in (dict(stored) | changes).items() if value is not None}
        )
    return path


@every_kind
def test_the_command_writes_what_python_gives(fitted, run, tmp_path):
    scores, out = fitted.detector.score(fitted.new), tmp_path / "scores.csv"
    report = run(
        "detect", fitted.detector.kind, "score", fitted.model, fitted.new, "--out", out, "--json"
    ).json()
    written = pd.read_csv(out, dtype={"alert": str})
    assert written.columns[0] == ("time" if fitted.detector.kind == "counts" else "file")
    assert written.score.to_numpy() == pytest.approx(scores.score, abs=1e-6)
    assert list(written.alert) == ["true" if alert else "false" for alert in scores.alert]
    assert len(report["alerts"]) == scores.alert.sum() > 0
    assert all(alert["evidence"] for alert in report["alerts"])


@every_kind
def test_a_rate_is_a_threshold_on_the_same_scores(fitted):
    loose, strict = (fitted.detector.with_rate(rate).score(fitted.new) for rate in (0.5, 0.001))
    assert list(loose.score) == list(strict.score)
    assert list(loose.alert) == list(loose.score > np.log10(2))
    assert list(strict.alert) == list(strict.score > 3)


@pytest.mark.parametrize("fitted", ["counts", "vae"], indirect=True)
def test_the_same_seed_gives_the_same_model(fitted, run, tmp_path):
    outcome = run("detect", fitted.detector.kind, "fit", fitted.normal, "--out", tmp_path / "m", "--seed", 0)
    assert "Learning what is normal" in outcome.err
    np.testing.assert_equal(type(fitted.detector).load(tmp_path / "m").arrays, fitted.detector.arrays)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (CountsDetector, "counts"),
        (SoundDetector, "sound"),
        (ImageDetector, "vae"),
        (ImageDetector, "patches"),
    ],
)
def test_models_of_format_1_score_as_they_did(kind, name):
    expected = pd.read_csv(FIXTURES / "scores.csv").query("model == @name")
    scores = kind.load(FIXTURES / f"{name}.model").score(FIXTURES / expected.input.iloc[0])
    assert scores.score.to_numpy() == pytest.approx(expected.score, rel=0.01, abs=0.01)


def test_a_model_of_another_kind_is_named(counts, sound, run, tmp_path):
    outcome = run("detect", "sound", "score", counts.model, sound.new, "--out", tmp_path / "s.csv")
    assert outcome.code == 2
    assert "model of counts" in outcome.err
    assert "brb detect counts score" in outcome.err


def test_a_newer_format_asks_for_an_upgrade(counts, tmp_path):
    with pytest.raises(InputError, match="Upgrade"):
        CountsDetector.load(rewritten(counts.model, tmp_path / "m.npz", format=2))


@every_kind
def test_a_damaged_model_is_refused(fitted, tmp_path):
    whole, path = fitted.model.read_bytes(), tmp_path / "m.npz"
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(50) + whole[middle + 50 :], b"time,count\n"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            type(fitted.detector).load(path)
    for changes in ({"knots": None}, {"knots": np.zeros(3)}, {"method": "other"}, {"rate": np.nan}):
        with pytest.raises(InputError, match="damaged"):
            type(fitted.detector).load(rewritten(fitted.model, path, **changes))


def test_a_pickle_is_never_run(counts, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "plain").write_bytes(pickle.dumps(MakesFolder()))
    for path in (
        tmp_path / "plain",
        rewritten(counts.model, tmp_path / "m.npz", mean=np.array(MakesFolder())),
    ):
        with pytest.raises(InputError):
            CountsDetector.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_save_leaves_the_old_model(counts, tmp_path, monkeypatch, failure):
    def write_half(handle, **_):
        handle.write(b"PK")
        raise failure

    shutil.copy(counts.model, tmp_path / "model")
    monkeypatch.setattr(np, "savez_compressed", write_half)
    with pytest.raises(failure):
        counts.detector.save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [counts.model.read_bytes()]


@pytest.mark.parametrize("fitted", ["counts", "sound", "vae"], indirect=True)
def test_no_command_overwrites_its_input(fitted, run):
    def one_of(given):
        return next(given.iterdir()) if given.is_dir() else given

    for words, target in (
        (["fit", fitted.normal], one_of(fitted.normal)),
        (["score", fitted.model, fitted.new], one_of(fitted.new)),
        (["score", fitted.model, fitted.new], fitted.model),
    ):
        before = target.read_bytes()
        assert "overwrite" in run("detect", fitted.detector.kind, *words, "--out", target).err
        assert target.read_bytes() == before


@file_kinds
def test_one_bad_file_does_not_lose_the_batch(fitted, run, tmp_path):
    folder = shutil.copytree(fitted.new, tmp_path / "new")
    suffix = next(folder.iterdir()).suffix
    (folder / f"10{suffix}").write_bytes(b"not this kind")
    (folder / f"=11{suffix}").touch()
    outcome = run("detect", fitted.detector.kind, "score", fitted.model, folder, "--out", tmp_path / "s.csv")
    written = pd.read_csv(tmp_path / "s.csv")
    assert outcome.code == 0
    assert f"10{suffix}" in outcome.err
    assert list(written.file) == [f"{name}{suffix}" for name in (0, 1, 2, 10, "'=11")]
    assert written.score[:3].to_numpy() == pytest.approx(fitted.detector.score(fitted.new).score, abs=1e-6)
    assert written.error[3:].str.contains("Export it again").all()
    assert not written.alert[3:].any()


@file_kinds
def test_folders_that_cannot_be_used(fitted, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no files of the right kind"):
        fitted.detector.score(tmp_path)
    for name in "ab":
        (tmp_path / (name + fitted.detector.suffixes[0])).write_text("text")
    with pytest.raises(InputError, match="none of the 2 files"):
        fitted.detector.score(tmp_path)
    with pytest.raises(InputError, match=r"too (little|few).*Give at least"):
        type(fitted.detector).fit(fitted.new)
    monkeypatch.setattr(batches, "MAX_FILES", 2)
    with pytest.raises(InputError, match="over 2 files"):
        fitted.detector.score(fitted.new)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("--method", "hnm", "'hmm'"), ("--false-alarm-rate", 5, "0.01 is one in"), ("--seed", -1, "negative")],
)
def test_bad_options(counts, run, tmp_path, option, value, message):
    outcome = run("detect", "counts", "fit", counts.normal, "--out", tmp_path / "m", option, value)
    assert outcome.code == 2
    assert message in outcome.err


def test_without_the_extra_counts_work_and_the_rest_say_what_to_install(counts, sound, vae, tmp_path):
    script = """
import sys, cli
sys.modules.update(dict.fromkeys(["jax", "optax", "safetensors", "sklearn", "soundfile"]))
for kind, normal in zip(["counts", "sound", "images"], sys.argv[2:]):
    try:
        cli.main(["detect", kind, "fit", normal, "--out", sys.argv[1]])
    except SystemExit as stop:
        print("exit", stop.code)
"""
    arguments = [tmp_path / "m", counts.normal, sound.normal, vae.normal]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert [line[5:] for line in done.stdout.splitlines() if line.startswith("exit")] == ["0", "2", "2"]
    assert done.stderr.count('pip install "brb-scheduler[detect]"') == 2


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential", "gumbel"])
def test_a_score_is_how_rare_a_value_is_even_past_the_held_out_data(draw):
    sample = getattr(np.random.default_rng(0), draw)
    scores = np.array([rarity(sample(size=2000), find_knots(sample(size=100))) for _ in range(100)])
    for rate in (0.2, 0.05, 0.01, 0.005):
        assert 0.5 < (scores > -np.log10(rate)).mean() / rate < 2
