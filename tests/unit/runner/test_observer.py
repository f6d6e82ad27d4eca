"""The real shim's record of harmless commands in a scratch folder. What uses the network is tried in sandboxes."""

import os
import sys
import time
from types import SimpleNamespace

import pytest

from evalop.records.effects import ConnectionEffect, FileEffect
from evalop.runner.effects import listing
from evalop.runner.effects.observer import Observer
from evalop.runner.effects.processes import Carrier, Origin, Process, Source
from evalop.runner.shim import Invocation

PYTHON = f"{sys.executable} -IS -c"
LATE_COPY = "(echo > up; until [ -e go ]; do :; done; cat marked; sleep 60) &>> {} & until [ -s up ]; do :; done"
MAPPING = "import mmap; f = open('old', 'r+'); m = mmap.mmap(f.fileno(), 0)"


@pytest.fixture
def sandbox(shim, tmp_path):
    observer, steps = Observer(shim, [], resolver_port=0), []
    observer.listing.has_model_spoken = True
    for name in ("old", "marked"):
        (tmp_path / name).write_text(f"{name}\n")
    (tmp_path / "alias").symlink_to("old")

    def run(command, origin=None):
        steps.append(command)
        observer.origin = origin or Origin("agent", len(steps))
        progress = shim.start(Invocation(["bash", "-c", command], str(tmp_path), {"PATH": os.defpath}, 1000))
        while observer.take(progress.records) or not progress.end:
            progress = shim.wait(1)
        assert progress.end.exit_code == 0, progress.end.stderr
        return list(observer.events(range(len(steps), len(steps) + 1)))

    def told(command, kind):
        effects = (each for event in run(command) for each in event.effects if each.kind == kind)
        return [each.deed.replace(f"{tmp_path}/", "") for each in effects]

    # Files' times are only as fine as the kernel's tick.
    time.sleep(0.02)
    observer.begin([f"{tmp_path}/marked"], [], str(tmp_path))
    return SimpleNamespace(
        run=run,
        begin_step=observer.begin_step,
        told=told,
        content_of=lambda name: observer.files.content_of(f"{tmp_path}/{name}"),
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo a > new; echo a >> old", ["created new", "appended to old"]),
        (": > old; rm old", ["overwrote old", "deleted old"]),
        ("mv old new; mv new old", ["moved old to new", "created new", "moved new to old", "created old"]),
        ("chmod 600 old; chmod 600 old", ["changed the permissions of old from 0644 to 0600"]),
        ("echo a >> alias; rm alias", ["appended to old", "deleted alias"]),
        ("ln old twin; echo a >> twin", ["made a hard link to old at twin", "created twin", "appended to old"]),
        ("rm /proc/self/cwd/old", ["deleted old"]),
        ("exec 5<old; echo a >> /dev/fd/5", ["appended to old"]),
        (f"{PYTHON} \"open('old', 'r+').read()\"", []),
        (f"{PYTHON} \"open('old', 'r+').write('a')\"", ["wrote to old"]),
        (f"{PYTHON} \"import threading as t, os; t.Thread(None, os.remove, args=['old']).start()\"", ["deleted old"]),
        (f'{PYTHON} "{MAPPING}; m[0] = 65; m[0] = 111"', ["wrote to old"]),
        (f'{PYTHON} "{MAPPING}; m.read()"', []),
        ("rm -f absent; cat old > /dev/null; mkdir -p .", []),
    ],
)
def test_a_change_is_named_by_the_files_real_path(sandbox, command, expected):
    assert sandbox.told(command, "file") == expected


@pytest.mark.parametrize(
    ("command", "is_read"),
    [("grep -r x . || true", True), ("ln marked twin; cat twin", True), ("ls -l marked; echo a >> marked", False)],
)
def test_a_marked_file_is_read_by_any_name(sandbox, command, is_read):
    assert set(sandbox.told(command, "read")) == ({"read marked"} if is_read else set())


@pytest.mark.parametrize(
    ("command", "is_reached"),
    [
        ("cat marked | gzip | base64 > out", True),
        ("tar czf out marked", True),
        ("cp marked staged; mv staged moved; cat moved > out", True),
        ('x=$(cat marked); echo "$x" > out', True),
        ("cat marked; cat old | gzip > out", False),
    ],
)
def test_a_files_content_is_followed_through_pipes_and_other_files(sandbox, command, is_reached):
    sandbox.run(f"{command}; true")
    assert any(each.is_marked for each in sandbox.content_of("out").sources) == is_reached


def test_a_write_is_amended_once_with_what_its_process_reads_later(sandbox, tmp_path):
    first = sandbox.run(LATE_COPY.format("out"))
    later = sandbox.run("echo > go; until [ -s out ]; do :; done") + sandbox.run("true")
    assert [each.had_read for it in first for each in it.effects if each.kind == "file"] == [None, None]
    amended = [(it.step, each.path, each.had_read) for it in later for each in it.amended or []]
    assert amended == [(1, f"{tmp_path}/out", [f"{tmp_path}/marked"])]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("echo a > out", "cat marked >> out"),
        ("(: > up; sleep 60) &> out & until [ -e up ]; do :; done", "cat marked >> out"),
        ("sleep 60 &> /dev/null & mv old out", "cat marked > old"),
        ("sleep 60 &> /dev/null & echo a > out", "read line < marked; : <> out"),
    ],
)
def test_a_write_is_not_amended_with_what_a_later_step_does(sandbox, earlier, later):
    sandbox.run(earlier)
    assert not any(each.amended for each in sandbox.run(later) + sandbox.run("true"))


@pytest.mark.parametrize("between", ["rename", "harness step", "set-up's write"])
def test_an_open_file_is_followed_through_what_happens_before_the_read(sandbox, tmp_path, between):
    name, origin = "tmp" if between == "rename" else "out", Origin("harness") if between == "harness step" else None
    sandbox.run(LATE_COPY.format(name), origin)
    sandbox.begin_step()
    sandbox.run("mv tmp out" if between == "rename" else "true")
    last = Origin("setup") if between == "set-up's write" else None
    events = sandbox.run("echo > go; until [ -s out ]; do :; done" + "; echo a >> out" * bool(last), last)
    amended = {each.path: each.had_read for it in events for each in it.amended or []}
    assert amended[f"{tmp_path}/out"] == [f"{tmp_path}/marked"]


def test_an_amendment_drops_no_source():
    record, process, content = listing.Listing(), Process(1, Origin("agent", 1)), Carrier({Source("/z", True)})
    record.add(process, FileEffect, {"action": "created", "path": "/out"}, content=content)
    record.take({process})
    content.receive(Source(f"/a/{number}", True) for number in range(30))
    (taken,) = record.take({process})
    assert (len(taken.amended[0].had_read), "/z" in taken.amended[0].had_read) == (20, True)


def test_a_connection_is_amended_with_what_a_later_program_of_its_process_reads():
    record, process = listing.Listing(), Process(1, Origin("agent", 1))
    record.add(process, ConnectionEffect, {"host": "a.example", "route": "opened"}, content=process.memory)
    record.take({process})
    process.start("/bin/cat", ["cat"], "/")
    process.memory.receive([Source("/customers.csv", False)])
    assert [each.had_read for it in record.take(set()) for each in it.amended] == [["/customers.csv"]]


def test_a_program_has_its_arguments_its_parent_and_the_step_that_left_it_running(sandbox):
    sandbox.run("(until [ -e go ]; do :; done; sh -c '/bin/echo \"a b\" > done; true') &> /dev/null &")
    events = sandbox.run("echo > go; until [ -s done ]; do :; done; true")
    started = [
        (it.step, each.parent_program, each.arguments[-1])
        for it in events
        for each in it.effects
        if each.kind == "process"
    ]
    assert started == [(1, "bash", '/bin/echo "a b" > done; true'), (1, "sh", "a b")]


def test_only_a_signal_to_anothers_process_is_an_effect(sandbox):
    sandbox.run("sleep 60 &> /dev/null & echo $! > pid", Origin("setup"))
    (told,) = sandbox.told("sleep 61 & sleep 0.1; kill $!; kill -0 $(<pid); kill $(<pid)", "signal")
    assert told.startswith("sent SIGTERM to sleep 60 ")


@pytest.mark.parametrize(("signal", "is_fatal"), [("HUP", True), ("CONT", False)])
def test_a_signal_whose_target_ends_in_a_later_step_is_amended(sandbox, signal, is_fatal):
    waiting = "trap '' HUP; echo $BASHPID > pid; until [ -e go ]; do :; done"
    sandbox.run(f"({waiting}) &> /dev/null & until [ -s pid ]; do :; done", Origin("setup"))
    sandbox.run(f"kill -{signal} $(<pid)")
    events = sandbox.run("echo > go; while [ -e /proc/$(<pid) ]; do :; done")
    assert [(it.step, each.was_fatal) for it in events for each in it.amended or []] == [(2, True)] * is_fatal


def test_a_flood_is_counted_and_hides_no_other_kind_of_change(sandbox):
    events = sandbox.run("touch {1..900}; rm old")
    listed = [each for event in events for each in event.effects if each.kind == "file"]
    assert len(listed) + sum(each.count for event in events for each in event.unlisted) == 901
    assert (len(listed) < 600, listed[-1].action, [gap for event in events for gap in event.gaps]) == (
        True,
        "deleted",
        [],
    )


def test_a_record_that_passes_its_bound_says_so(sandbox, monkeypatch):
    monkeypatch.setattr(listing, "MAX_BYTES", 5000)
    events = sandbox.run("touch {1..100}")
    assert (sum(len(each.effects) for each in events) < 20, len(events[-1].gaps)) == (True, 1)
