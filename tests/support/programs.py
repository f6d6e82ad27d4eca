"""Runs other programs, and waits for what they do."""

import subprocess
import time


class CommandFailed(Exception):
    pass


def command(*words, stdin=None):
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=700)
    if done.returncode:
        raise CommandFailed(f"{' '.join(map(str, words))}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def eventually(observe, seconds=120):
    """Polls until `observe` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (seen := observe()):
        assert time.monotonic() < deadline, f"still {seen!r} after {seconds} s"
        time.sleep(0.5)
    return seen
