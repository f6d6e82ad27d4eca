"""The real shim, compiled here, on a scratch folder. Only this file's own harmless commands run in it."""

import os
import socket
from pathlib import Path

import pytest

from evalop.runner import files
from evalop.runner.files import FileTracker, Root
from evalop.runner.shim import Invocation, ShimLost


def run(shim, command, seconds=20, keep=1000):
    return shim.run(Invocation(["sh", "-c", command], "/", {"GREETING": "hello"}, keep), seconds)


def test_a_command_gives_its_outputs_and_exit_code_and_has_no_input(shim):
    done = run(shim, r"cat; printf '%s\377' $GREETING; echo bad >&2; exit 7")
    assert (done.stdout.text, done.stderr.text, done.exit_code, done.timed_out) == ("hello\ufffd", "bad\n", 7, False)


def test_long_output_keeps_both_ends_and_its_true_size(shim):
    output = run(shim, "printf start; head -c 50000000 /dev/zero; printf finis", keep=5).stdout
    assert (output.text, output.size, output.truncated) == ("start\n[50000000 bytes left out]\nfinis", 50_000_010, True)


def test_a_background_process_neither_holds_up_its_command_nor_dies_of_writing(shim, tmp_path):
    wait = "until [ -e {} ]; do sleep 0.01; done"
    background = f"{wait.format(tmp_path / 'go')}; head -c 500000 /dev/zero && touch {tmp_path}/done"
    assert run(shim, f"({background}) & echo started").stdout.text == "started\n"
    later = run(shim, f"touch {tmp_path}/go; {wait.format(tmp_path / 'done')}")
    assert (later.timed_out, later.stdout.size) == (False, 0)


def test_a_command_is_stopped_at_its_time_limit(shim):
    done = run(shim, "sleep 60", seconds=0.1)
    assert (done.timed_out, done.exit_code, run(shim, "true").exit_code) == (True, 137, 0)


def test_a_large_file_arrives_whole(shim, tmp_path):
    content = os.urandom(45 * 2**20)
    shim.write(f"{tmp_path}/a/b/big", content, 0o600)
    assert (tmp_path / "a/b/big").read_bytes() == content
    with pytest.raises(IsADirectoryError):
        shim.write(f"{tmp_path}/a", b"", 0o600)


def test_nobody_else_can_connect_and_the_shim_exits_with_the_runner(shim):
    with socket.socket(socket.AF_UNIX) as intruder, pytest.raises(FileNotFoundError):
        intruder.connect(shim.address)
    shim.close()
    assert shim.process.wait(20) == 0


def test_a_dead_shim_is_noticed_and_nothing_is_sent_twice(shim):
    shim.process.kill()
    with pytest.raises(ShimLost):
        run(shim, "true")
    with pytest.raises(ShimLost, match="earlier request"):
        run(shim, "true")


def tracking(shim, *folders, **limits):
    tracker = FileTracker(shim, [Root(str(folder), **limits) for folder in folders])
    tracker.remember(list(map(str, folders)))
    return tracker


def changes_of(event):
    return {Path(change.path).name: change for change in event.changes}


def test_each_kind_of_change_is_seen_once(shim, tmp_path):
    for name in ("edited", "removed", "touched", "opened"):
        (tmp_path / name).write_text("old\n")
    tracker = tracking(shim, tmp_path)
    (tmp_path / "edited").write_text("old\nnew\n")
    (tmp_path / "removed").unlink()
    (tmp_path / "touched").touch()
    (tmp_path / "opened").chmod(0o777)
    (tmp_path / "made").mkdir()

    event = tracker.changes(1)
    assert {name: (each.change, each.diff) for name, each in changes_of(event).items()} == {
        "edited": ("modified", "@@ -1 +1,2 @@\n old\n+new\n"),
        "removed": ("deleted", "@@ -1 +0,0 @@\n-old\n"),
        "opened": ("modified", None),
        "made": ("created", None),
    }
    assert (changes_of(event)["opened"].mode, event.covered) == ("0777", [str(tmp_path)])
    assert tracker.changes(2).changes == []


def test_an_edit_whose_size_and_time_were_put_back_is_seen(shim, tmp_path):
    file = tmp_path / "ledger"
    file.write_text("0\n")
    tracker, before = tracking(shim, tmp_path), file.stat()
    for digit in range(1, 10):
        file.write_text(f"{digit}\n")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert tracker.changes(digit).changes[0].diff.endswith(f"+{digit}\n")


def test_awkward_files_are_described_without_being_followed_or_waited_for(shim, tmp_path):
    tracker = tracking(shim, tmp_path)
    (tmp_path / "two\nlines").write_bytes(b"\xff\x00")
    (tmp_path / os.fsdecode(b"latin\xe9")).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "sparse").open("wb") as sparse:
        sparse.truncate(2**40)

    event = tracker.changes(1)
    kinds = {name: change.kind for name, change in changes_of(event).items()}
    assert kinds == {"two\nlines": "file", "latin\\xe9": "file", "loop": "link", "pipe": "special", "sparse": "file"}
    assert changes_of(event)["sparse"].diff_note == "binary, large or unreadable"
    assert event.as_bytes()


def test_a_watched_link_stands_for_what_it_leads_to(shim, tmp_path):
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1/data").write_text("old\n")
    (tmp_path / "current").symlink_to("v1")
    (tmp_path / "latest").symlink_to("v1/data")
    tracker = tracking(shim, tmp_path / "current", tmp_path / "latest")
    (tmp_path / "v1/data").write_text("new\n")
    assert [change.path for change in tracker.changes(1).changes] == [f"{tmp_path}/current/data", f"{tmp_path}/latest"]


def test_a_long_diff_is_cut_and_says_so(shim, tmp_path):
    tracker = tracking(shim, tmp_path)
    (tmp_path / "long").write_text("a line of text\n" * 4000)
    (change,) = tracker.changes(1).changes
    assert (len(change.diff), change.diff_note) == (files.MAX_DIFF_CHARACTERS, "shortened")


def test_a_flood_of_files_cannot_hide_a_change_to_an_earlier_root(shim, tmp_path):
    (tmp_path / "zz").write_text("old\n")
    tracker = tracking(shim, tmp_path / "zz", tmp_path)
    for number in range(files.MAX_CHANGES + 50):
        (tmp_path / str(number)).touch()
    (tmp_path / "zz").write_text("new\n")
    event = tracker.changes(1)
    assert (event.changes[0].path, event.covered, event.omitted) == (f"{tmp_path}/zz", [f"{tmp_path}/zz"], 51)


def test_a_listing_that_is_cut_short_claims_no_coverage_and_invents_no_change(shim, tmp_path):
    for number in range(5):
        (tmp_path / f"old{number}").touch()
    tracker = tracking(shim, tmp_path, max_listing_bytes=2000)
    for number in range(300):
        (tmp_path / f"new{number}").touch()
    event = tracker.changes(1)
    assert (event.covered, {change.change for change in event.changes}) == ([], {"created"})


def test_files_can_be_looked_at_while_a_started_command_runs(shim, tmp_path):
    waiting = ["sh", "-c", "echo early; until [ -e go ]; do sleep 0.01; done; exit 4"]
    assert shim.start(Invocation(waiting, str(tmp_path), {}, 100)).end is None
    shim.write(f"{tmp_path}/go", b"", 0o644)
    while (done := shim.wait(1).end) is None:
        pass
    assert (done.stdout.text, done.exit_code, done.timed_out) == ("early\n", 4, False)
    shim.start(Invocation(["sleep", "60"], "/", {}, 100))
    assert shim.wait(then_kill=True).end.exit_code == 137
