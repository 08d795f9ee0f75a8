import pandas as pd
import pytest


class Importer:
    """Runs `brb import` on one site, with files made from text."""

    def __init__(self, run, folder):
        self.run, self.folder, self.site = run, folder, folder / "site"

    def file(self, content, name):
        if not isinstance(content, str):
            return content
        (self.folder / name).write_text(content, encoding="utf-8")
        return self.folder / name

    def attempt(self, *options, **files):
        named = [
            part
            for kind, content in files.items()
            for part in (f"--{kind}", self.file(content, f"{kind}.csv"))
        ]
        return self.run("import", self.site, *named, *options)

    def __call__(self, *options, **files):
        """The account of the last file."""
        return self.attempt("--json", *options, **files).json()["files"][-1]

    def refusal(self, *options, **files):
        """The message of an import that has to fail, and to leave no trace."""
        before = self.snapshot()
        outcome = self.attempt(*options, **files)
        assert outcome.code == 2, outcome.out
        assert self.snapshot() == before
        return outcome.err

    def snapshot(self):
        paths = [self.site, *self.site.rglob("*")] if self.site.exists() else []
        return {
            path.relative_to(self.site).as_posix(): path.is_file() and path.read_bytes() for path in paths
        }

    def table(self, name):
        table = pd.read_csv(self.site / f"{name}.csv", dtype={"id": str})
        return table.set_index("id") if "id" in table else table

    def edit(self, name, change):
        """Correct one of the site's tables, and save it as a continental spreadsheet would."""
        table = self.table(name)
        changed = change(table)
        table = table if changed is None else changed
        table.to_csv(self.site / f"{name}.csv", sep=";", decimal=",", index=table.index.name == "id")


@pytest.fixture
def imported(run, tmp_path):
    return Importer(run, tmp_path)
