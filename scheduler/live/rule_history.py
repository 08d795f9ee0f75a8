"""Every version of the site's rules. The newest is also the rule file in the site's folder."""

import time
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import brb
from brb.errors import InputError
from scheduler.cameras.quality import PictureQuality
from scheduler.live.audit import AuditLog, moment
from scheduler.live.refusals import Conflict, NotFound
from scheduler.live.store import Store
from scheduler.site.model import Site
from scheduler.site.rules import BUNDLED_FOLDER, find_rules

RULE_FILE = "(rule file)"
_MOST_CHANGES_LISTED = 200
_parsed = lru_cache(maxsize=4)(brb.from_yaml)


@dataclass(frozen=True)
class Version:
    version: int
    time: datetime
    who: str
    why: str


def changes_between(old: brb.RuleBase, new: brb.RuleBase) -> list[str]:
    def shown(value: object) -> object:
        return "none" if value is None else value

    return [
        f"{change.place}: {shown(change.before)} → {shown(change.after)}"
        for change in brb.diff(old, new).changes[:_MOST_CHANGES_LISTED]
    ]


class RuleHistory:
    def __init__(self, site: Site, store: Store) -> None:
        self._site = site
        self._store = store
        self._audit = AuditLog(store)
        self._file_stamp: object = None
        self._loaded: tuple[tuple[int, float], PictureQuality] | None = None
        try:
            self.adopt_file()
        except InputError:
            if not self.versions(1):  # otherwise the last good rules serve, and the next reading reports it
                raise

    def versions(self, most: int = 500) -> list[Version]:
        """Newest first."""
        query = "SELECT version, time, who, why FROM rule_versions ORDER BY version DESC LIMIT ?"
        return [
            Version(number, moment(time_s), *rest) for number, time_s, *rest in self._store.rows(query, most)
        ]

    def current(self) -> tuple[int, PictureQuality]:
        """The newest version's number, and its rules ready to score."""
        (latest,) = self.versions(1)
        loaded, stamp = self._loaded, (latest.version, latest.time.timestamp())
        if loaded is None or loaded[0] != stamp:
            loaded = self._loaded = (stamp, PictureQuality(self._site, self.base(latest.version)))
        return latest.version, loaded[1]

    def base(self, version: int) -> brb.RuleBase:
        found = self._store.row("SELECT yaml_text FROM rule_versions WHERE version = ?", version)
        if found is None:
            raise NotFound(f"the rules have no version {version}", "GET /api/rules lists the versions.")
        return _parsed(found["yaml_text"])

    def publish(self, who: str, base: brb.RuleBase, based_on: int, why: str) -> Version:
        """Refused if anyone has published since the version that the draft was based on."""
        PictureQuality(self._site, base)  # refuses rules that cameras cannot be scored with
        with self._store.transaction():
            self.adopt_file()
            (latest,) = self.versions(1)
            is_unchanged = base == self.base(latest.version)
            if latest.version != based_on:
                if is_unchanged and (latest.version, latest.who) == (based_on + 1, who):
                    return latest
                problem = f"{latest.who} published version {latest.version}, and yours is based on {based_on}"
                raise Conflict(problem, "Bring your changes onto the new version, then publish.")
            if is_unchanged:
                raise InputError("these rules are the same as those in use", "Change something first.")
            version = self._add(who, base, why)
            # The file is written before the commit. A crash between the two leaves a newer file to adopt.
            path = find_rules(self._site.settings.rules, self._site.folder)
            base.save(self._site.folder / path.name if path.parent == BUNDLED_FOLDER else path)
            return version

    def adopt_file(self) -> None:
        """Record an edit that was made to the rule file itself, so that no draft overwrites it."""
        with self._store.transaction():
            path = find_rules(self._site.settings.rules, self._site.folder)
            latest, status = self.versions(1), path.stat()
            if (stamp := (path, status.st_mtime_ns, status.st_size, latest)) == self._file_stamp:
                return
            base = brb.load(path)
            PictureQuality(self._site, base)
            if not latest or base != self.base(latest[0].version):
                self._add(RULE_FILE, base, f"{path.name} was {'edited' if latest else 'loaded'}.")
            else:
                statement = "UPDATE rule_versions SET yaml_text = ? WHERE version = ?"
                self._store.write(statement, brb.to_yaml(base), latest[0].version)  # only comments differ
                self._file_stamp = stamp

    def _add(self, who: str, base: brb.RuleBase, why: str) -> Version:
        changes = [
            line for each in self.versions(1) for line in changes_between(self.base(each.version), base)
        ]
        row = (time.time(), who, why, brb.to_yaml(base))
        self._store.write("INSERT INTO rule_versions VALUES (NULL, ?, ?, ?, ?)", *row)
        (added,) = self.versions(1)
        self._audit.record(who, "rules.publish", f"version {added.version}", why, changes=changes)
        return added
