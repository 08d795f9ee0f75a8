from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.detect_simulation import STATE_MEANS, normal_series, with_events
from brb.errors import InputError
from scheduler.detectors import CountsDetector
from scheduler.detectors.counts import readings as reading
from scheduler.detectors.counts.readings import Readings, read_readings
from scheduler.planning.alerts import place_of
from tests.detectors import made_up


def test_shifts_are_found_and_false_alarms_come_as_asked():
    alerts, events, normal_scores = [], [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        times, values, _ = normal_series(rng, 8)
        detector = CountsDetector.fit(Readings.of(times, "a", values))
        times, values, _ = normal_series(rng, 26, "2024-03-04")
        shifted, is_event = with_events(rng, values)
        alerts += list(detector.score(Readings.of(times, "a", shifted)).alert)
        events += list(is_event)
        normal_scores += list(detector.score(Readings.of(times, "a", values)).score)
    alerts, events = np.array(alerts), np.array(events)
    assert alerts[events].mean() >= 0.925
    assert events[alerts].mean() >= 0.75
    for rate in (0.1, 0.01, 0.003):
        assert 0.5 < np.mean(normal_scores > -np.log10(rate)) / rate < 2


@pytest.mark.parametrize("mean", [0.3, 5, 200])
def test_false_alarms_on_whole_counts_come_as_asked(mean):
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=48 * 140, freq="30min")
    daily = mean * (1.1 + np.sin(2 * np.pi * times.hour.to_numpy() / 24))
    table = pd.DataFrame({name: rng.poisson(daily) for name in "abc"}, times)
    scores = CountsDetector.fit(table[: 48 * 35], false_alarm_rate=0.01).score(table[48 * 35 :])
    assert 0.005 < scores.alert.mean() < 0.02


@pytest.mark.parametrize("method", CountsDetector.methods)
def test_a_rush_hour_count_at_night_alerts_and_says_what_was_expected(counts, method):
    new = pd.DataFrame({"time": ["2024-02-05 07:00", "2024-02-06 03:00"], "north": 800})
    rush, night = CountsDetector.fit(counts.normal, method=method).score(new).itertuples()
    assert (rush.alert, night.alert) == (False, True)
    assert night.expected == pytest.approx(STATE_MEANS[0], abs=20)
    assert (
        night.evidence
        == f"Expected about {night.expected:.0f} ({night.low:.0f} to {night.high:.0f}), saw 800."
    )
    assert (night.state, night.normal_state) == ((0, 0) if method == "seasonal" else (4, 1))


def test_scores_use_only_the_past_and_batches_change_nothing(counts):
    readings, monitor = read_readings(counts.new), counts.detector.monitor()
    one_by_one = pd.concat([monitor.score(moment) for moment in readings.by_time()], ignore_index=True)
    pd.testing.assert_frame_equal(one_by_one, counts.detector.score(readings), check_dtype=False)


def test_a_refused_batch_changes_nothing(counts):
    first, second, third, *_ = read_readings(counts.new).by_time()
    disturbed, calm = counts.detector.monitor(), counts.detector.monitor()
    disturbed.score(second), calm.score(second)
    with pytest.raises(InputError, match="older"):
        disturbed.score(first)
    with pytest.raises(InputError, match="Did you mean 'north'"):
        disturbed.score(Readings.of(["2024-03-01"] * 2, ["south", "nort"], [1, 2]))
    assert list(disturbed.score(third).score) == list(calm.score(third).score)


def saved_forms(table):
    wide = table.reset_index()
    long = wide.melt("time", var_name="sensor", value_name="count")
    return {
        "long, shuffled": long.sample(frac=1, random_state=0).to_csv(index=False),
        "unnamed sensor column": long.rename(columns={"sensor": "Where"}).to_csv(index=False),
        "European": wide.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        "title and blank rows": "Door counts\n\n" + wide.to_csv(index=False).replace("\n", "\n\n", 3),
        "date and hour": table.assign(Date=table.index.date, Hour=table.index.hour).to_csv(index=False),
        "upper case": wide.rename(columns=str.upper).to_csv(index=False),
    }


@pytest.mark.parametrize("form", saved_forms(made_up.counts(0, 1)))
def test_tables_as_people_save_them(counts, tmp_path, form):
    table = made_up.counts(1, 1, "2024-02-12")
    (tmp_path / "t.csv").write_text(saved_forms(table)[form], encoding="utf-8")
    found, clean = (
        counts.detector.score(given).sort_values(["time", "sensor"], ignore_index=True)
        for given in (tmp_path / "t.csv", table)
    )
    pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,north\n", "no readings"),
        ("time,north\n2024-02-05 00:00,12\n2024-02-05 01:00,1o\n", "row 3"),
        ("time,north\n2024-02-05 00:00,12\n,13\n", "time is blank"),
        ("time,north\n2024-02-05 00:00,1e99\n", "beyond"),
        ("time,north\n01/02/2024 00:00,1\n", "day-first"),
        ("time,east\n2024-02-05 00:00,1\n", "knows none"),
        ("time,north\n2024-02-05 00:00,\n", "no column holds readings"),
    ],
)
def test_bad_tables_name_their_file_and_fault(counts, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        counts.detector.score(tmp_path / "t.csv")


def test_limits(counts, monkeypatch):
    with pytest.raises(InputError, match=r"too few.*at least 48 readings over 3 days"):
        CountsDetector.fit(made_up.counts(0)[:40])
    monkeypatch.setattr(reading, "MAX_SENSORS", 1)
    with pytest.raises(InputError, match="too many"):
        read_readings(counts.new)


def test_gaps_and_uneven_steps():
    rng = np.random.default_rng(0)
    times, values, _ = normal_series(rng, 9, step_min=10)
    table = pd.DataFrame({"a": values}, times + pd.to_timedelta(rng.integers(0, 500, len(times)), unit="s"))
    table = table[(rng.random(len(table)) < 0.4) & (times.day != 10)]
    table.iloc[-1] += 200
    scores = CountsDetector.fit(table[:"2024-02-04"], false_alarm_rate=0.01).score(table["2024-02-05":])
    assert 0.005 < scores.alert.mean() < 0.02
    assert scores.alert.iloc[-1]


@pytest.mark.parametrize("change", ["2024-03-31", "2024-10-27"])
@pytest.mark.parametrize("written", ["utc", "offset", "naive"])
def test_habits_follow_the_local_clock_when_it_changes(change, written):
    zone, rng = "Europe/Helsinki", np.random.default_rng(0)
    times = pd.date_range(pd.Timestamp(change, tz=zone) - pd.Timedelta(days=28), periods=24 * 35, freq="h")
    values = np.where(times.hour == 8, 500, 100) + rng.normal(0, 10, len(times))
    text = {"utc": times.tz_convert("UTC"), "offset": times, "naive": times.tz_localize(None)}[written]
    table = pd.DataFrame({"time": text.astype(str), "a": values})
    normal = read_readings(table[: 24 * 27], timezone=None if written == "offset" else zone)
    scores = CountsDetector.fit(normal, false_alarm_rate=1e-5).score(table[24 * 27 :])
    assert not scores.alert.any()
    assert list(pd.to_datetime(scores.time, utc=True)) == list(times[24 * 27 :])


def test_a_weekend_that_was_never_seen_does_not_alert_by_its_hours(caplog):
    detector = CountsDetector.fit(made_up.counts(0, 1)[:"2024-01-05"], false_alarm_rate=0.001)
    assert "no Saturday or Sunday" in caplog.text
    assert not detector.score(made_up.counts(1, 1)["2024-01-06":]).alert.any()


def test_a_sensor_that_never_varied_alerts_only_when_it_moves():
    table = pd.DataFrame({"a": 0.0}, pd.date_range("2024-01-01", periods=400, freq="h"))
    table.iloc[-1] = 9
    assert list(CountsDetector.fit(table[:300]).score(table[300:]).alert) == [False] * 99 + [True]


def test_neighbouring_cells_support_each_other_but_raise_no_alert_alone():
    cells = {f"{x}_{y}": (x * 500, y * 500) for x, y in product(range(3), repeat=2)} | {"far": (9000, 0)}
    long = made_up.counts(0, sensors=cells).reset_index().melt("time", var_name="cell")
    long[["x", "y"]] = [cells[cell] for cell in long.cell]
    detector = CountsDetector.fit(long)

    def scores(own, others):
        values = [STATE_MEANS[2] + (own if cell in ("1_1", "far") else others) for cell in cells]
        return detector.score(Readings.of(["2024-02-05 12:00"] * 10, cells, values)).set_index("sensor")

    alone, together = scores(60, 0), scores(60, 60)
    assert (alone.alert["1_1"], together.alert["1_1"]) == (False, True)
    assert together.score["far"] == alone.score["far"]
    assert not scores(0, 300).alert["1_1"]


def test_sensors_without_positions_are_neighbours_if_they_depart_together():
    table = made_up.counts(0, sensors="abc")
    table[["a", "c"]] += np.random.default_rng(1).normal(0, 30, (len(table), 1))
    assert CountsDetector.fit(table).arrays["neighbours"][:, :2].tolist() == [[2, -1], [-1, -1], [0, -1]]


def test_the_plot_marks_alerts(counts, run, tmp_path):
    def red_pixels(rate):
        options = ["--out", tmp_path / "s.csv", "--plot", tmp_path / "s.png", "--false-alarm-rate", rate]
        assert run("detect", "counts", "score", counts.model, tmp_path / "new.csv", *options).code == 0
        return (np.asarray(Image.open(tmp_path / "s.png").convert("RGB")) == (0xD6, 0x27, 0x28)).all(2).sum()

    made_up.counts(1, 1).to_csv(tmp_path / "new.csv")
    assert red_pixels(0.2) > 10 * red_pixels(1e-6)


def test_one_jam_at_an_hour_with_few_readings_does_not_become_the_normal():
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=144 * 28, freq="10min")
    times = times[(times.hour >= 7) & (times.hour < 20)]
    travel_s = np.where(np.isin(times.hour, [8, 17]), 600, 100) * rng.lognormal(0, 0.2, len(times))
    jam = pd.Series(700.0, pd.to_datetime(["2024-01-10 02:00", "2024-01-18 02:00"]))
    detector = CountsDetector.fit(pd.concat([pd.Series(travel_s, times), jam]).to_frame("a"))
    (usual,) = detector.score(Readings.of(["2024-01-31 02:00"], "a", [100])).itertuples()
    assert usual.expected < 300
    assert not usual.alert


@pytest.mark.parametrize(
    ("rows", "value"),
    [([300], 65_535), ([80], 0), (range(5, 600, 61), 9999), (range(250, 274), 0), (range(400, 412), -1)],
)
def test_faults_in_the_normal_data_do_not_blind_the_detector(caplog, rows, value):
    rng = np.random.default_rng(0)
    times, values, _ = normal_series(rng, 4)
    values[list(rows)] = value
    detector = CountsDetector.fit(Readings.of(times, "a", values))
    assert f"wild or stuck: {len(rows)}. The first is {value}, of 'a'" in caplog.text
    times, values, _ = normal_series(rng, 20, "2024-03-04")
    shifted, is_event = with_events(rng, values)
    assert detector.score(Readings.of(times, "a", shifted)).alert[is_event].mean() > 0.88


def test_a_weekly_peak_and_empty_nights_are_no_faults(caplog):
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=24 * 35, freq="h")
    is_market = (times.day_of_week == 2) & (times.hour == 10)
    table = pd.DataFrame({"a": rng.poisson(100 * (times.hour > 8) + 150 * is_market)}, times)
    CountsDetector.fit(table)
    assert not caplog.text


def test_an_alert_inside_the_usual_range_says_why(counts):
    new = Readings.of(["2024-02-05 02:00", "2024-02-05 03:00"], "north", [300, 140])
    first, second = counts.detector.with_rate(0.05).score(new).evidence
    assert first.endswith("saw 300.")
    assert second.endswith("saw 140. It alerts together with earlier or nearby readings.")


def test_false_alarms_on_long_tailed_readings_come_as_asked():
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=48 * 140, freq="30min")
    table = pd.DataFrame({name: 100 + 10 * rng.lognormal(0, 1.2, len(times)) for name in "abc"}, times)
    detector = CountsDetector.fit(table[: 48 * 35])
    assert 0.5 < detector.score(table[48 * 35 :]).alert.mean() / detector.false_alarm_rate < 2


def test_no_output_replaces_a_file_that_is_read_with_the_table(counts, run, tmp_path):
    table, positions, both = (tmp_path / name for name in ("t.csv", "sensors.csv", "s.png"))
    made_up.counts(0).to_csv(table)
    positions.write_text("id,x,y\nnorth,0,0\n")
    score = ["detect", "counts", "score", counts.model, table, "--out"]
    assert "overwrite" in run("detect", "counts", "fit", table, "--out", positions).err
    assert "overwrite" in run(*score, positions).err
    assert "same file" in run(*score, both, "--plot", both).err
    assert positions.read_text() == "id,x,y\nnorth,0,0\n"


def test_a_table_of_readings_may_be_called_sensors(counts, tmp_path):
    made_up.counts(0, 1).to_csv(tmp_path / "sensors.csv")
    assert len(counts.detector.score(tmp_path / "sensors.csv")) == 2 * 168


def test_measures_scored_under_another_id_are_placed_at_it():
    table = made_up.counts(0, 1, sensors=("s1:flow", "s1:speed"))
    scores = CountsDetector.fit(table).score(table, sensor="gate")
    assert {place_of(name, {"gate": (1, 2)}) for name in scores.sensor} == {(1, 2)}
