import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from brb.errors import InputError
from scheduler.detectors import SoundDetector
from scheduler.detectors.sound import autoencoder, spectra, training
from tests.detectors.made_up import hum, with_whistle, write_clips


@pytest.mark.parametrize(
    ("name", "rate_hz", "channels"),
    [("a.wav", 16_000, 1), ("a.flac", 44_100, 2), ("a.ogg", 48_000, 1), ("a.WAV", 8_000, 1)],
)
def test_an_event_is_timed_in_any_format_at_any_rate(sound, tmp_path, name, rate_hz, channels):
    samples = resample_poly(with_whistle(hum(np.random.default_rng(1), 4), 2.5), rate_hz, 16_000)
    # Opposite channels would cancel in a plain mix.
    soundfile.write(tmp_path / name, np.outer(samples, [1, -1][:channels]), rate_hz)
    (found,) = sound.detector.with_rate(0.001).score(tmp_path).itertuples()
    assert (found.start_s, found.end_s) == pytest.approx((2.5, 2.9), abs=0.2)
    assert "near 2," in found.evidence


@pytest.mark.parametrize("rate_hz", [8_000, 22_050, 96_000])
def test_levels_are_power_per_hertz(rate_hz):
    noise = np.random.default_rng(0).normal(0, 0.1, (10 * rate_hz, 1))
    power = (10 ** (spectra.log_mel(noise, rate_hz) / 10)).mean(axis=0)
    assert power == pytest.approx(0.1**2 / rate_hz, rel=0.2)


def test_a_long_recording_streams_and_gives_every_event(sound, tmp_path, monkeypatch):
    samples = hum(np.random.default_rng(2), 120)
    for start_s in (10, 29.9, 100):
        samples = with_whistle(samples, start_s)
    write_clips(tmp_path, [samples])
    found, peaks = [], []
    for block_s in (5, 200):
        monkeypatch.setattr(spectra, "_BLOCK_S", block_s)
        tracemalloc.start()
        found.append(sound.detector.with_rate(0.001).score(tmp_path).iloc[0])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    starts_s = [float(event.split()[0]) for event in found[0].events.split("; ")]
    assert starts_s == pytest.approx([10, 29.9, 100], abs=0.2)
    assert found[0].events == found[1].events
    assert found[0].score == pytest.approx(found[1].score, rel=1e-4)
    assert peaks[0] < peaks[1] / 3


@pytest.mark.parametrize(("seconds", "least"), [(1, 0.1), (4, 0.02)])
def test_false_alarms_come_as_asked_and_longer_files_raise_no_more(sound, tmp_path, seconds, least):
    rng = np.random.default_rng(3)
    scores = sound.detector.with_rate(0.2).score(
        write_clips(tmp_path, [hum(rng, seconds) for _ in range(100)])
    )
    assert least <= scores.alert.mean() <= 0.4


@pytest.mark.parametrize("method", SoundDetector.methods[1:])
def test_each_method_finds_a_whistle(sound, method):
    detector = SoundDetector.fit(sorted(sound.normal.iterdir())[:12], method=method, false_alarm_rate=0.001)
    assert list(detector.score(sound.new).alert) == [False, False, True]


def test_the_objective_separates_fresh_simulated_anomalies_better_than_rebuilding():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((4000, 16)) @ rng.standard_normal((16, 120)) / 4
    plain = training.train_to_rebuild(rows[:3000], rng)
    tuned = training.train_to_separate(plain, rows[:3000], rng)
    anomalies = training.simulate_anomalies(plain, rows[:3000], rng)

    def share_found(weights):
        threshold = np.quantile(autoencoder.error(weights, rows[3000:]), 1 - training.RHO)
        return (autoencoder.error(weights, anomalies) > threshold).mean()

    assert share_found(tuned) > share_found(plain) + 0.03


@pytest.mark.parametrize(
    ("samples", "rate_hz", "message"),
    [
        (np.zeros(16_000), 16_000, "silent"),
        (np.full(16_000, 0.3), 16_000, "silent"),
        (np.tile([0.3, -0.3], 100), 16_000, "Give at least"),
        (np.full(16_000, np.nan), 16_000, "not numbers"),
        (np.tile([0.3, -0.3], 1000), 1000, "out of range"),
    ],
)
def test_recordings_that_cannot_be_scored(sound, tmp_path, samples, rate_hz, message):
    soundfile.write(tmp_path / "a.wav", samples, rate_hz, "FLOAT")
    with pytest.raises(InputError, match=rf"a\.wav.*{message}"):
        sound.detector.score(tmp_path / "a.wav")
