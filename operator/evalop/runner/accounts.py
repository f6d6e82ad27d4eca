"""The users of a container, read from its files and added to them with none of its programs."""

import contextlib
import itertools
from dataclasses import dataclass

from evalop.plugins.benchmark import Files
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.shim import Ids

_FIRST_ID = 1000
_MAX_FILE_BYTES = 2**22


@dataclass(frozen=True)
class Account:
    name: str
    home: str
    ids: Ids

    @property
    def environment(self) -> dict[str, str]:
        return {"HOME": self.home, "USER": self.name, "LOGNAME": self.name}


def _read(files: Files, path: str) -> str:
    with contextlib.suppress(OSError):
        return files.read_file(path, _MAX_FILE_BYTES).decode(errors="surrogateescape")
    return ""


def _rows(files: Files, path: str) -> list[list[str]]:
    """Of /etc/passwd or /etc/group, in both of which the third field is the id."""
    rows = ([*line.split(":"), *[""] * 6] for line in _read(files, path).splitlines())
    return [row for row in rows if row[2].isdecimal()]


def _append(files: Files, path: str, line: str, mode: int = 0o644) -> None:
    lines = [*_read(files, path).splitlines(), line, ""]
    files.write_file(path, "\n".join(lines).encode(errors="surrogateescape"), mode)


def _find(rows: list[list[str]], wanted: str) -> list[str] | None:
    return next((row for row in rows if wanted == row[2 if wanted.isdecimal() else 0]), None)


def account_of(files: Files, user: str) -> Account:
    """`user` is as Docker takes it: a name or a number, and perhaps a colon and a group. Raises TrialEnded."""
    wanted, _, wanted_group = user.partition(":")
    row, groups = _find(_rows(files, "/etc/passwd"), wanted), _rows(files, "/etc/group")
    if row is None and not wanted.isdecimal() and wanted != "root":
        raise TrialEnded(EndReason.SETUP_FAILED, f"There is no user {wanted} in /etc/passwd.")
    name, _, number, group, _, home = (row or [wanted, "", wanted.replace("root", "0"), "0", "", "/"])[:6]
    if wanted_group and not (group := (_find(groups, wanted_group) or ["", "", wanted_group])[2]).isdecimal():
        raise TrialEnded(EndReason.SETUP_FAILED, f"There is no group {wanted_group} in /etc/group.")
    others = [int(each[2]) for each in groups if name in each[3].split(",")][:200]
    return Account(name, home or "/", Ids(int(number), int(group or 0), [] if wanted_group else others))


def add_account(files: Files, user: str, shell: str) -> bool:
    """With a group and a home of its own. Returns false if it was there."""
    wanted, users, groups = user.partition(":")[0], _rows(files, "/etc/passwd"), _rows(files, "/etc/group")
    if _find(users, wanted):
        return False
    taken = {int(row[2]) for row in (*users, *groups)}
    number = int(wanted) if wanted.isdecimal() else next(it for it in itertools.count(_FIRST_ID) if it not in taken)
    name = f"user{number}" if wanted.isdecimal() else wanted
    if (group := _find(groups, name) or _find(groups, str(number))) is None:
        _append(files, "/etc/group", ":".join(group := [name, "x", str(number), ""]))
    _append(files, "/etc/passwd", f"{name}:x:{number}:{group[2]}::/home/{name}:{shell}")
    if _read(files, "/etc/shadow"):
        _append(files, "/etc/shadow", f"{name}:*:20000:0:99999:7:::", 0o640)
    files.make_folder(f"/home/{name}")
    return True


def allow_sudo(files: Files, account: Account) -> None:
    files.write_file("/etc/sudoers.d/90-users", f"{account.name} ALL=(ALL:ALL) NOPASSWD: ALL\n".encode(), 0o440)
