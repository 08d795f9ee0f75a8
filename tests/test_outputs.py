import pytest

from scheduler.site.demo import DEMO_FOLDER
from tests.sites import street, write_site


@pytest.mark.parametrize("name", ["roads.csv", "Incidents.csv"])
@pytest.mark.parametrize(
    "command",
    [
        ["score", "--table", DEMO_FOLDER.parent / "camera_samples.csv", "--out"],
        ["rules", "convert", "camera_quality", "--force"],
        ["tune", "camera_quality", DEMO_FOLDER.parent / "camera_samples.csv", "--force", "--out"],
        ["detect", "counts", "fit", DEMO_FOLDER / "counts_normal.csv", "--out"],
        ["detect", "counts", "score", "model", DEMO_FOLDER / "counts_today.csv", "--out"],
    ],
)
def test_no_command_writes_one_of_a_sites_own_files(run, tmp_path, command, name):
    site = write_site(tmp_path, [street("a", (0, 0), (50, 0))])
    before = {path: path.read_bytes() for path in site.iterdir()}
    outcome = run(*command, site / name)
    assert (outcome.code, "site's own files" in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in site.iterdir()} == before
