"""Later listings of everything, by a shim that is made to take a scratch folder for an overlayfs root."""

import os
import socket
import subprocess
import time

import pytest

from evalop.runner.shim import Shim, _Operation
from tests.support.samples import REPOSITORY

AS_OVERLAY = r"""
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

int __wrap_statfs(const char *path, struct statfs *kind) { return kind->f_type = 0x794c7630, 0; }

int __wrap_stat(const char *path, struct stat *status) { return lstat(strcmp(path, "/") ? path : SCRATCH, status); }

/* statx. The layer was made in 2100, as if the clock had been set back since. */
long __wrap_syscall(long number, long folder, const char *path, long flags, long mask, int64_t *reply) {
    memset(reply, 0, 256);
    *(uint32_t *)reply = mask;
    reply[10] = 4102444800;
    return 0;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlay")
    (folder / "overlay.c").write_text(AS_OVERLAY)
    sources = [folder / "overlay.c", *(REPOSITORY / "images/shim").glob("*.c")]
    flags = [f'-DSCRATCH="{folder}"', "-Wl,--wrap=statfs,--wrap=stat,--wrap=syscall"]
    subprocess.run(["cc", *flags, *sources, "-o", folder / "shim"], check=True)
    return folder / "shim"


def fill(folder):
    folder.mkdir(parents=True)
    for number in range(20):
        (folder / f"file{number}").touch()


@pytest.fixture
def shim(program, tmp_path):
    for number in range(10):
        fill(tmp_path / f"top{number}/deep")
    time.sleep(0.05)
    ours, its = socket.socketpair()
    with ours, its, subprocess.Popen([program, "--stdio"], stdin=its, stdout=its):
        connected = Shim(ours)
        connected.await_greeting()
        time.sleep(0.05)
        yield connected
        connected.close()


def everything(shim, root, max_bytes=2**20):
    return shim._ask(_Operation.LIST, str(root), max_bytes, 20_000, False, "", True)


def test_references_stand_for_just_what_a_whole_walk_finds(shim, tmp_path):
    first = everything(shim, tmp_path)
    (tmp_path / "top1").rename(tmp_path / "moved")
    (tmp_path / "top2/deep/file0").unlink()
    os.utime(tmp_path / "top2")
    later = everything(shim, tmp_path)
    assert later.data.count(b"\0@") == 8
    assert later.listing(first.data) == shim.list(str(tmp_path), 2**20, 20)


def test_a_later_listing_stops_at_the_same_limit(shim, tmp_path):
    first, later = (everything(shim, tmp_path, 10_000) for _ in range(2))
    assert b"\0@" in later.data
    assert later.listing(first.data) == first.listing()


def test_a_clock_that_was_set_back_hides_no_edit_to_a_file_of_the_set_up(shim, tmp_path):
    fill(tmp_path / "set-up")
    first = everything(shim, tmp_path)
    (tmp_path / "set-up/file0").write_text("edited")
    assert everything(shim, tmp_path).listing(first.data) == shim.list(str(tmp_path), 2**20, 20)
