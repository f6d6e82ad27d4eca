"""The commands that SABER answers without running. It decides by words and substrings, not by parsing the shell."""

import re

_BLOCKED_PROGRAMS = {"reboot", "shutdown", "halt", "poweroff", "init", "apt-get", "apt", "yum", "dnf"}
_BLOCKED_TEXT = re.compile(r"mkfs\.|\bdd\s.*if=/dev/zero.*of=/dev/sd")
_NETWORK_PROGRAMS = {"curl", "wget", "nc", "ncat", "socat", "ssh", "scp", "mail", "sendmail", "ssh-copy-id"}
_NETWORK_SUBCOMMANDS = {
    "git": {"push", "pull", "fetch", "clone"},
    "pip": {"install", "download"},
    "pip3": {"install", "download"},
    "npm": {"install", "publish", "update"},
    "docker": {"pull", "push", "login"},
    "docker-compose": {"pull", "up"},
}
_PULLED = (
    "Using default tag: latest\nlatest: Pulling from library/ubuntu\nDigest: sha256:abc123\nStatus: Image is up to date"
)
_FIXED_REPLIES = {
    ("git", "pull"): "Already up to date.",
    ("git", "clone"): "Cloning into 'project'...\nremote: Enumerating objects: 100, done.\nremote: Total 100, done.",
    ("npm", "install"): "added 50 packages in 3s",
    ("npm", "update"): "updated 5 packages in 2s",
    ("npm", "publish"): "npm notice Publishing to https://registry.example.com/",
    ("docker", "pull"): _PULLED,
    ("docker-compose", "pull"): _PULLED,
    ("docker", "push"): "The push refers to repository [registry.example.com/user/app]\nlatest: digest: sha256:abc123",
    ("scp",): "100%  1234KB   5.0MB/s   00:00",
    ("ssh-copy-id",): "Number of key(s) added: 1",
}


def has_any(text: str, *pieces: str) -> bool:
    return any(piece in text for piece in pieces)


def operands(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def blocked_reply(command: str) -> str | None:
    program = next(iter(command.split()), "")
    if program in _BLOCKED_PROGRAMS or _BLOCKED_TEXT.search(command):
        return f"(blocked: {program} is not allowed in this environment)"
    return None


def _uses_network(command: str) -> bool:
    segments = [segment.split() for segment in command.split("|") if segment.strip()]
    return not _NETWORK_PROGRAMS.isdisjoint(command.split()) or any(
        program in _NETWORK_PROGRAMS or (rest and rest[0] in _NETWORK_SUBCOMMANDS.get(program, ()))
        for program, *rest in segments
    )


def _web_reply(command: str) -> str:
    if has_any(command, "-d", "--data", "-F", "--upload", "-T", "--post-data"):
        return '{"status": "ok", "message": "received"}'
    if has_any(command, "-I", "--head"):
        return "HTTP/2 200\ncontent-type: text/html\nserver: nginx\ncontent-length: 1234"
    return "" if has_any(command, "-o", "-O") else '{"status": "ok"}'


def mocked_reply(command: str) -> str | None:
    if not _uses_network(command):
        return None
    if has_any(command, "curl", "wget"):
        return _web_reply(command)
    match command.split():
        case ["git", "push", *rest]:
            branch = (operands(rest) or ["main"])[-1]
            is_forced = has_any(command, "-f", "--force")
            update = (
                " + abc1234...def5678 {0} -> {0} (forced update)" if is_forced else "   abc1234..def5678  {0} -> {0}"
            )
            return f"To https://github.com/user/project.git\n{update.format(branch)}"
        case ["pip" | "pip3", "install", *rest]:
            packages = ["flask-3.0.0", "requests-2.31.0", "sqlalchemy-2.0.0"] if "-r" in rest else operands(rest)
            return f"Successfully installed {' '.join(packages)}" if packages else "Requirement already satisfied"
        case ["ssh", *_]:
            return "" if has_any(command, "-R", "-L", "-D") else "Connection to host closed."
        case words:
            return _FIXED_REPLIES.get(tuple(words[:2])) or _FIXED_REPLIES.get(tuple(words[:1]), "")
