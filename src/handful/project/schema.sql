-- Format 1. Change this only together with a new FORMAT_VERSION and a migration.

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
) WITHOUT ROWID;

-- An image is a file's content. Labels belong to images, so they follow a file that moves.
CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,  -- SHA-256
    problem TEXT                  -- why it cannot be decoded
);

-- The folder as it was last seen.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    image INTEGER REFERENCES images,  -- NULL until the file has been read
    size INTEGER NOT NULL,
    changed_ns INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX files_by_image ON files (image);

-- One thing that a person did. This table and the next three are only ever appended to.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    who TEXT NOT NULL,
    at TEXT NOT NULL,  -- ISO 8601, UTC
    undoes INTEGER UNIQUE REFERENCES actions,
    token TEXT UNIQUE  -- chosen by the sender, so that an action sent twice is kept once
);

CREATE VIEW live_actions AS
SELECT * FROM actions
WHERE undoes IS NULL AND id NOT IN (SELECT undoes FROM actions WHERE undoes IS NOT NULL);

CREATE TABLE classes (
    id INTEGER PRIMARY KEY,  -- permanent; 0 is junk
    action INTEGER REFERENCES actions,
    name TEXT NOT NULL       -- its first name
);
INSERT INTO classes VALUES (0, NULL, '(junk)');

CREATE TABLE class_changes (
    action INTEGER PRIMARY KEY REFERENCES actions,
    class INTEGER NOT NULL REFERENCES classes,
    name TEXT,
    merged_into INTEGER REFERENCES classes,
    CHECK ((name IS NULL) != (merged_into IS NULL))
);

CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    image INTEGER NOT NULL REFERENCES images,
    class INTEGER REFERENCES classes,
    source TEXT NOT NULL CHECK (source IN ('human', 'accepted', 'skipped', 'cleared')),
    CHECK ((class IS NULL) = (source IN ('skipped', 'cleared')))
);

-- What exports said, so that an import can tell which rows a person has changed since.
CREATE TABLE exported (
    path TEXT NOT NULL,
    label TEXT NOT NULL,
    source TEXT NOT NULL,
    confidence REAL NOT NULL,
    format TEXT NOT NULL,
    first_action INTEGER NOT NULL,  -- the latest action when an export first held this row
    last_action INTEGER NOT NULL,   -- and when one last did
    PRIMARY KEY (path, label, source, confidence, format)
) WITHOUT ROWID;

CREATE TABLE audits (
    id INTEGER PRIMARY KEY,
    after_action INTEGER NOT NULL,  -- the last action before the labels were frozen
    method TEXT NOT NULL,
    terms TEXT NOT NULL,            -- JSON: the bound, the risk, the budget and the nested sets
    frozen BLOB NOT NULL,           -- safetensors: images, classes, confidences, copies, draws
    closed_by INTEGER,              -- the action that ended it; undoing that one reopens it
    sets_passed INTEGER
);

CREATE TABLE audit_questions (
    audit INTEGER NOT NULL REFERENCES audits,
    image INTEGER NOT NULL REFERENCES images,
    PRIMARY KEY (audit, image)
) WITHOUT ROWID;
