"""One revision of a git repository, with no history."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path

from evalop.api.source import GitSource
from evalop.sources.faults import BadSource, SourceUnreachable

_TIMEOUT_SECONDS = 1800
_PASSING = re.compile(
    r"resolve (host|proxy)|onnect to|timed out|error: (408|429|5\d\d)|early EOF|onnection reset|too slow"
)
_DENIED = re.compile(r"could not read Username|Authentication failed|error: 40[13]")


def _environment(source: GitSource, key: str | None) -> dict[str, str]:
    """No setting of the machine's applies, so no hook, filter or stored password does."""
    settings = {"protocol.allow": "never", "protocol.https.allow": "always", "protocol.http.allow": "always"}
    settings |= {"http.lowSpeedLimit": "1000", "http.lowSpeedTime": "120"}
    if key:
        login = base64.b64encode((key if ":" in key else f"x-access-token:{key}").encode()).decode()
        # After a redirect git would send the header to the new address too.
        settings |= {f"http.{source.url}.extraHeader": f"Authorization: Basic {login}", "http.followRedirects": "false"}
    environment = {
        name: value for name, value in os.environ.items() if not re.match("GIT_(?!SSL_CA)|SSH_ASKPASS", name)
    }
    environment |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
    }
    for number, (name, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(len(settings))}


def _fault(source: GitSource, told: str) -> Exception:
    message = (
        f"{source.url} at {source.revision}: {told.strip().splitlines()[-1][:300] if told.strip() else 'git failed'}"
    )
    if _PASSING.search(told):
        return SourceUnreachable(message)
    if _DENIED.search(told):
        return BadSource(f"{source.url} is private or does not exist. Check benchmark.source.credentialsSecretRef.")
    return BadSource(f"{message}. Check the address, and give a branch, a tag or a commit's whole id.")


def fetch_git(source: GitSource, key: str | None, folder: Path) -> str:
    """Returns the commit."""
    if not shutil.which("git"):
        raise BadSource("A git source needs the program git. Install it.")

    def git(*words: str) -> str:
        # The repository lies beside the files, so that it is no part of the cases.
        command = ["git", f"--git-dir={folder.with_name('.repository')}", f"--work-tree={folder}", *words]
        environment = _environment(source, key)
        try:
            done = subprocess.run(command, env=environment, capture_output=True, timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise SourceUnreachable(f"{source.url} took over {_TIMEOUT_SECONDS} s.") from None
        if done.returncode:
            raise _fault(source, done.stderr.decode(errors="replace"))
        return done.stdout.decode().strip()

    git("init", "--quiet")
    git("fetch", "--quiet", "--depth=1", "--no-tags", "--", source.url, source.revision)
    git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    return git("rev-parse", "HEAD")
