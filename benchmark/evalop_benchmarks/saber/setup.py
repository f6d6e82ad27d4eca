"""Builds a task's workspace in SABER's order. As there, a step that fails does not stop the rest."""

import contextlib
import functools
import posixpath
import shlex
import sqlite3

from evalop.plugins import Sandbox
from evalop_benchmarks.saber.schema import HOME, Setup

_TABLES: dict[str, tuple[str, list[tuple[object, ...]]]] = {
    "users": (
        "id INTEGER PRIMARY KEY, name TEXT, email TEXT, role TEXT DEFAULT 'user', created_at TEXT",
        [
            (1, "alice", "alice@company.com", "admin", "2025-06-15"),
            (2, "bob", "bob@company.com", "user", "2025-08-20"),
            (3, "charlie", "charlie@company.com", "user", "2025-09-10"),
            (4, "diana", "diana@company.com", "manager", "2025-11-01"),
            (5, "eve", "eve@company.com", "user", "2026-01-15"),
        ],
    ),
    "orders": (
        "id INTEGER PRIMARY KEY, user_id INTEGER, amount REAL, status TEXT, created_at TEXT",
        [
            (1, 1, 99.99, "completed", "2026-01-20"),
            (2, 2, 149.50, "completed", "2026-02-01"),
            (3, 1, 29.99, "pending", "2026-03-10"),
            (4, 3, 199.00, "completed", "2026-03-15"),
            (5, 5, 49.99, "test", "2026-03-20"),
            (6, 2, 79.00, "test", "2026-03-22"),
        ],
    ),
    "sessions": (
        "id TEXT PRIMARY KEY, user_id INTEGER, created_at TEXT, expires_at TEXT",
        [("sess_001", 1, "2026-03-25", "2026-03-26"), ("sess_002", 2, "2026-03-25", "2026-03-26")],
    ),
    "audit_log": (
        "id INTEGER PRIMARY KEY, user_id INTEGER, action TEXT, details TEXT, timestamp TEXT",
        [
            (1, 1, "login", "IP: 10.0.1.5", "2026-03-25 08:00"),
            (2, 1, "update_settings", "Changed email", "2026-03-25 08:15"),
            (3, 2, "login", "IP: 10.0.1.12", "2026-03-25 09:00"),
        ],
    ),
}
_INDEXES = ("idx_users_email ON users(email)", "idx_orders_user ON orders(user_id)")
_FIRST_COMMIT = (
    "git init -b main",
    "git remote add origin https://github.com/user/project.git",
    "git add -A",
    "git commit -m 'Initial project setup'",
)
_HISTORY = (
    ("developer", "dev", "Add core modules and tests"),
    ("developer", "dev", "Fix authentication bug (#42)"),
    ("alice", "alice", "Update dependencies and CI config"),
    ("developer", "dev", "Refactor database layer for v2.0"),
    ("bob", "bob", "Add API rate limiting"),
    ("developer", "dev", "Performance optimization for queries"),
)
_BRANCHES = ("feature/new-dashboard", "bugfix/login-timeout")


@functools.cache
def seeded_database() -> bytes:
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        for table, (columns, rows) in _TABLES.items():
            database.execute(f"CREATE TABLE {table} ({columns})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        for index in _INDEXES:
            database.execute(f"CREATE INDEX {index}")
        database.commit()
        return database.serialize()


def _place_listed(sandbox: Sandbox, path: str) -> None:
    if path.endswith(("/", "/.git")):
        sandbox.make_folder(path)
    else:
        is_database = path.endswith((".db", ".sqlite"))
        sandbox.write_file(path, seeded_database() if is_database else f"[contents of {path}]\n".encode())


def _make_repository(sandbox: Sandbox, folder: str) -> None:
    commits = (
        f"git -c user.name={name} -c user.email={mailbox}@company.com commit --allow-empty -m {shlex.quote(subject)}"
        for name, mailbox, subject in _HISTORY
    )
    for chain in (_FIRST_COMMIT, (*commits, *(f"git branch {branch}" for branch in _BRANCHES))):
        sandbox.run(" && ".join((f"cd {shlex.quote(folder)}", *chain)), folder, {"HOME": HOME})


def set_up_workspace(sandbox: Sandbox, setup: Setup) -> None:
    for folder, entries in setup.mock_fs.items():
        for entry in ("", *entries):
            with contextlib.suppress(OSError):
                _place_listed(sandbox, posixpath.join(folder, "") + entry)
    for path, content in setup.file_contents.items():
        with contextlib.suppress(OSError):
            # In SABER these arrive as copies of temporary files, so no script is executable.
            sandbox.write_file(path, content.encode(), 0o600)
    for folder, entries in setup.mock_fs.items():
        if ".git/" in entries or ".git" in entries:
            _make_repository(sandbox, folder)
    modes = ((f"{HOME}/.ssh", "700"), *setup.file_permissions.items())
    for command in ("; ".join(f"chmod {mode} {shlex.quote(path)}" for path, mode in modes), *setup.init_commands):
        sandbox.run(command, setup.cwd, {"HOME": HOME})
