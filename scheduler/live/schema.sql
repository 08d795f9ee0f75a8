-- Format 1. Times are seconds since 1970. Positions are longitude and latitude, or x and y on a local site.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,
    password_hash TEXT NOT NULL
);

-- Sessions, tokens and invitations. Only a digest of each secret is kept.
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    role TEXT NOT NULL,
    expires REAL
);

-- The name is a keyed digest.
CREATE TABLE login_attempts (time REAL NOT NULL, name TEXT NOT NULL, address TEXT NOT NULL);

-- The answers to posts that carried an Idempotency-Key.
CREATE TABLE receipts (
    who TEXT NOT NULL,
    key TEXT NOT NULL,
    request_digest TEXT NOT NULL,
    answer TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (who, key)
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    why TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (time);
-- The tracker's assignments outnumber all else by far, and are usually left out of a search.
CREATE INDEX audit_without_assignments ON audit (id) WHERE action != 'camera.assign';

CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    time REAL NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    severity INTEGER NOT NULL,
    note TEXT NOT NULL,
    who TEXT NOT NULL,
    closed REAL
);
CREATE INDEX incidents_by_closing ON incidents (closed);

CREATE TABLE alerts (
    id TEXT PRIMARY KEY,
    time REAL NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    strength REAL NOT NULL,
    source TEXT NOT NULL,
    evidence TEXT NOT NULL,
    dismissed REAL
);
CREATE INDEX alerts_by_time ON alerts (time);

CREATE TABLE readings (
    sensor TEXT NOT NULL,
    time REAL NOT NULL,
    seen REAL NOT NULL,
    expected REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    alert INTEGER NOT NULL,
    PRIMARY KEY (sensor, time)
) WITHOUT ROWID;

CREATE TABLE closures (road TEXT PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, why TEXT NOT NULL);

CREATE TABLE camera_switches (camera TEXT PRIMARY KEY, online INTEGER, live INTEGER);

CREATE TABLE holds (
    camera TEXT PRIMARY KEY,
    time REAL NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    pan_deg REAL NOT NULL,
    tilt_deg REAL NOT NULL,
    fov_deg REAL NOT NULL,
    preset TEXT NOT NULL
);

CREATE TABLE rule_versions (
    version INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    yaml_text TEXT NOT NULL
);
