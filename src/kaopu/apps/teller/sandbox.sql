-- Money is in cents. A balance is never stored: it is the sum of the account's entries.
-- `details` is the JSON of an Account, a Payee or an Order.

CREATE TABLE IF NOT EXISTS accounts (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    tail TEXT NOT NULL,
    details TEXT NOT NULL,
    UNIQUE (user, tail)
);

CREATE TABLE IF NOT EXISTS payees (
    user TEXT NOT NULL,
    number TEXT NOT NULL,
    details TEXT NOT NULL,
    UNIQUE (user, number)
);

CREATE TABLE IF NOT EXISTS payments (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    reference TEXT NOT NULL,
    payee TEXT NOT NULL,
    details TEXT NOT NULL,
    status TEXT NOT NULL,
    at REAL NOT NULL,
    reason TEXT NOT NULL,
    counter INTEGER NOT NULL, -- made at the bank's own counter, and so on no client's statement
    UNIQUE (user, reference)
);
CREATE INDEX IF NOT EXISTS payments_by_user ON payments (user, id);
CREATE INDEX IF NOT EXISTS payments_by_payee ON payments (user, payee, id);
CREATE INDEX IF NOT EXISTS payments_by_time ON payments (at);

CREATE TABLE IF NOT EXISTS entries (
    reference TEXT NOT NULL,
    account TEXT NOT NULL,
    cents INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_account ON entries (account, cents);
