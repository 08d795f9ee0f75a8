import shutil

import huggingface_hub
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.ndimage import maximum_filter
from scipy.signal import correlate

from benchmarks.detect_scenes import DAYLIGHT, LENS_FAULTS, read, write_frames
from brb.errors import InputError
from scheduler.detectors import ImageDetector
from scheduler.detectors.images import frames as reading
from scheduler.detectors.images import patches as patch_method
from scheduler.detectors.images import resnet
from scheduler.detectors.images.folds import deal
from tests.detectors.made_up import street, with_box, write_resnet

both_methods = pytest.mark.parametrize("fitted", ["vae", "patches"], indirect=True)


def growing(change, folder):
    rng = np.random.default_rng(1)
    return write_frames(folder, [change(frame, (at + 1) / 8, rng) for at, frame in enumerate(street(rng, 8))])


@both_methods
def test_heat_lies_on_the_new_object(fitted):
    found, heat = fitted.detector.score(fitted.new).iloc[-1], fitted.detector.heat_map(fitted.new / "2.png")
    assert found.evidence.endswith("most at the bottom right.")
    assert heat.shape == (48, 64)
    assert heat[35:43, 49:57].mean() > 1 > heat[:24, :32].mean()


@both_methods
def test_false_alarms_come_as_asked(fitted, tmp_path):
    scores = fitted.detector.score(write_frames(tmp_path, street(np.random.default_rng(2), 200))).score
    for rate in (0.3, 0.1):
        assert 0.5 <= (scores > -np.log10(rate)).mean() / rate <= 2


@pytest.mark.parametrize("change", DAYLIGHT)
def test_daylight_raises_no_alert_and_hides_no_object(vae, tmp_path, change):
    assert not vae.detector.score(growing(DAYLIGHT[change], tmp_path / "empty")).alert.any()
    boxed = growing(lambda frame, *rest: DAYLIGHT[change](with_box(frame), *rest), tmp_path / "boxed")
    assert vae.detector.score(boxed).alert.all()


@both_methods
@pytest.mark.parametrize(("fault", "word"), list(zip(LENS_FAULTS, ["blocked", "", "blurred"], strict=True)))
def test_a_faulty_lens_alerts_and_is_named(fitted, tmp_path, fault, word):
    scores = fitted.detector.score(growing(LENS_FAULTS[fault], tmp_path))
    assert scores.alert.all()
    assert word in scores.evidence[1]


def test_the_vae_rebuilds_what_normally_moves(vae, tmp_path):
    frames = street(np.random.default_rng(3), 20)
    heats = []
    vae.detector.score(write_frames(tmp_path, frames), on_heat=lambda *found: heats.append(found[2]))
    flag, elsewhere = np.mean(heats, axis=0)[6:10, 6:10], np.mean(heats, axis=0)[20:]
    assert flag.mean() < 2 * elsewhere.mean()


def test_heat_maps_are_drawn_over_the_frames(vae, run, tmp_path):
    score = ["detect", "images", "score", vae.model, vae.new, "--out", tmp_path / "s.csv", "--heat-maps"]
    assert run(*score, tmp_path / "heat").code == 0
    drawn = np.asarray(Image.open(tmp_path / "heat" / "2.png.heat.jpg").resize((64, 48))) / 255
    change = np.abs(drawn - read(vae.new / "2.png")).mean(axis=2)
    assert change[33:45, 47:59].mean() > 4 * change[14:28].mean()
    assert "outside" in run(*score, vae.new / "heat").err


def test_frames_as_cameras_save_them(vae, tmp_path):
    frame, turned = Image.open(vae.new / "2.png"), Image.Exif()
    turned[0x0112] = 6
    frame.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.JPG", exif=turned, quality=98)
    frame.resize((1920, 1440)).save(tmp_path / "large.jpeg")
    frame.convert("RGBA").save(tmp_path / "alpha.webp", lossless=True)
    frame.convert("P").save(tmp_path / "palette.bmp")
    Image.fromarray(np.asarray(frame)[..., 0].astype(np.uint16) * 60).save(tmp_path / "thermal.tif")
    scores = vae.detector.score(tmp_path)
    assert list(scores.peak_across) == pytest.approx([53 / 64] * 5, abs=0.08)
    assert list(scores.peak_down) == pytest.approx([39 / 48] * 5, abs=0.1)


def test_pictures_that_cannot_be_scored(vae, tmp_path, monkeypatch):
    (tmp_path / "1.png").write_bytes((vae.new / "0.png").read_bytes()[:900])
    Image.new("RGB", (8, 8)).save(tmp_path / "2.png")
    Image.new("RGB", (200, 200)).save(tmp_path / "3.png")
    shutil.copy(vae.new / "0.png", tmp_path / "4.png")
    monkeypatch.setattr(reading, "MAX_PIXELS", 10_000)
    errors = vae.detector.score(tmp_path).error
    assert all(
        word in error for word, error in zip(["cut short", "at least 16", "Shrink"], errors, strict=False)
    )
    assert errors[3] == ""


def test_blank_frames_are_not_learned_as_normal(tmp_path):
    with pytest.raises(InputError, match="none of the 12 files"):
        ImageDetector.fit(write_frames(tmp_path, np.zeros((12, 32, 32, 3))))


def test_resnet_matches_a_plain_reference(tmp_path):
    stored = load_file(write_resnet(tmp_path, 4) / resnet.FILE)

    def conv(name, norm, channels, stride=1):
        summed = np.array(
            [sum(map(correlate, channels, kernels, ["same"] * 4)) for kernels in stored[f"{name}.weight"]]
        )[:, ::stride, ::stride]
        weight, bias, mean, variance = (
            stored[f"{norm}.{part}"][:, None, None]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        return (summed - mean) / np.sqrt(variance + 1e-5) * weight + bias

    picture = np.random.default_rng(0).random((65, 49, 3), np.float32)
    values = ((picture - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    values = maximum_filter(conv("conv1", "bn1", values, 2).clip(0), (1, 3, 3))[:, ::2, ::2]
    for block, stride in [("1.0", 1), ("1.1", 1), ("2.0", 2), ("2.1", 1), ("3.0", 2)]:
        at = f"layer{block}"
        inner = conv(f"{at}.conv1", f"{at}.bn1", values, stride).clip(0)
        skip = conv(f"{at}.downsample.0", f"{at}.downsample.1", values, 2) if stride == 2 else values
        values = (conv(f"{at}.conv2", f"{at}.bn2", inner) + skip).clip(0)
    found = np.asarray(resnet.features(resnet.load_weights(tmp_path), picture[None]))[0]
    assert found == pytest.approx(values.transpose(1, 2, 0), abs=1e-3)


def test_the_bank_keeps_rare_patches():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((20_000, 8), np.float32)
    rows[:20] *= 10
    chosen = patch_method._spread_out(rows, rng)
    assert len(set(chosen)) == len(chosen) == 6000
    assert set(chosen) >= set(range(20))


def test_weights_come_by_name_or_with_advice(tmp_path, monkeypatch):
    def download(*name):
        assert name == ("timm/resnet18.a1_in1k", "model.safetensors")
        return str((tmp_path / resnet.FILE).resolve(strict=True))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(InputError, match=r"could not be downloaded.*--weights"):
        resnet.load_weights()
    write_resnet(tmp_path)
    assert set(resnet.load_weights()) == set(resnet.PARTS)
    (tmp_path / resnet.FILE).write_text("<html>")
    with pytest.raises(InputError, match="not the weights"):
        resnet.load_weights(tmp_path)


@pytest.mark.parametrize("count", [3, 10])
def test_repeated_shots_of_one_thing_are_held_out_together(count):
    rng = np.random.default_rng(0)
    things = rng.random((30, 32, 32, 3), np.float32)
    shots = [gain * thing + rng.normal(0, 0.02, thing.shape) for gain in (0.4, 0.7, 1) for thing in things]
    folds = deal(shots, count)
    assert sorted(np.concatenate(folds)) == list(range(90))
    assert sum(len(set(fold % 30)) for fold in folds) == 30
