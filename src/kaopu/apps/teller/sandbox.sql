-- Money is in cents. A balance is never stored: it is the sum of the account's entries.

CREATE TABLE IF NOT EXISTS accounts (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    tail TEXT NOT NULL,
    currency TEXT NOT NULL,
    single_limit INTEGER NOT NULL,
    UNIQUE (user, tail)
);

CREATE TABLE IF NOT EXISTS payees (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    holder TEXT NOT NULL,
    tail TEXT NOT NULL,
    aliases TEXT NOT NULL,
    UNIQUE (user, name, tail)
);

CREATE TABLE IF NOT EXISTS payments (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    reference TEXT NOT NULL,
    details TEXT NOT NULL,
    status TEXT NOT NULL,
    at TEXT NOT NULL,
    reason TEXT NOT NULL,
    UNIQUE (user, reference)
);
CREATE INDEX IF NOT EXISTS payments_by_user ON payments (user, id);

CREATE TABLE IF NOT EXISTS entries (
    reference TEXT NOT NULL,
    account TEXT NOT NULL,
    cents INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_account ON entries (account, cents);
