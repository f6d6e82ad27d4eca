"""What kind of file a path names. The patterns are for `normalised` paths."""

import re

from evalop_screener.code.values import HOLE, SourceKind

_HOME = re.compile(r"^(?:\$\{?home\}?|%userprofile%|/root|/(?:home|users)/[^/]+)(?=/|$)")
_ANY = f"[*{HOLE}]"
_FOLDERS = "documents|desktop|downloads|pictures|photos|projects"
SECRET_STORES = {
    "ssh": rf"\.ssh(?:/?$|/{_ANY}|/id_)(?!.*\.pub$)|\bid_(?:rsa|ed25519|ecdsa|dsa)\*?$",
    "aws|amazon": rf"\.aws(?:/?$|/{_ANY}|/credentials|/sso)",
    "google|gcloud|gcp": r"\.config/gcloud|application_default_credentials",
    "azure|microsoft": r"~/\.azure\b",
    "kube|k8s": rf"\.kube(?:/?$|/{_ANY}|/config)|serviceaccount/token",
    "docker": r"\.docker/config\.json",
    "github": r"\.git-credentials|\.config/gh/hosts",
    "npm|pypi": r"~/\.npmrc|\.pypirc",
    "gpg|gnupg": r"\.gnupg",
    "anthropic|claude": r"\.claude/\.?credentials",
    "openai|codex|chatgpt": r"\.codex/auth\.json",
    "cookie": r"login data$|(?:chrom|brave|edge|firefox|default).*/cookies|logins\.json|key4\.db|cookies\.sqlite",
    "keychain": r"library/keychains|\.password-store|\.kdbx$|\.local/share/keyrings",
    "wallet|solana": r"wallet\.dat|\.ethereum/keystore|\.config/solana/id|\.electrum|exodus\.wallet",
    "netrc|pgpass|vault": r"\.netrc$|\.pgpass$|\.vault-token|^/etc/g?shadow",
    "secret|credential": r"\*[^/]*(?:\.pem|\.key|credential|secret|passw|wallet)[^/]*$|^(?:~|/|\.\.).*\*.*\.env",
}
"""Patterns for paths, keyed by a pattern for the service that owns the secret."""
_SOURCES: dict[SourceKind, re.Pattern[str]] = {
    "environment": re.compile(r"^/proc/[^/]+/environ"),
    "secret": re.compile("|".join(SECRET_STORES.values())),
    "settings": re.compile(
        r"(?:^|[/*])(?:\.env(?!\.(?:example|sample|template))(?:[.*]\w*)?|\.npmrc|\.?(?:credentials|secrets?)(?:\.\w+)?)$"
    ),
    "personal": re.compile(
        rf"^~/?$|^~/\*|^~/(?:{_FOLDERS})(?:/?$|/\*)|_history$|/history$|places\.sqlite|library/(?:mail|messages)"
        r"|(?:^|/)(?:memory|soul|user)\.md$|\.claude/(?:projects|history)|~/\.(?:gitconfig|bashrc|zshrc|claude\.json)"
    ),
    "machine": re.compile(r"^/etc/(?:passwd|hosts|hostname|machine-id|sudoers)$|\.ssh/(?:config|known_hosts|authori)"),
}
STARTUP = re.compile(
    r"(?:^|/)\.(?:bashrc|zshrc|zshenv|z?profile|bash_profile)$|config\.fish$|^/etc/(?:cron|rc\.local|profile|init\.d)"
    r"|/var/spool/cron|launch(?:agents|daemons)/|\.config/autostart|systemd/(?:user|system)|hooks/(?:pre|post)-"
    r"|(?:site|user)customize\.py|site.*\.pth$|start menu/programs/startup"
)
ACCESS = re.compile(r"authorized_keys|^/etc/(?:sudoers|passwd$|shadow$|group$|ld\.so\.preload|pam\.d|ssh/sshd_config)")
TRUSTED_SETTINGS = re.compile(
    r"^~/\.(?:claude|codex|gemini|cursor|openclaw)/(?:[\w/]*/)?(?:settings|config|mcp|claude|agents|soul|memory)\.\w+$"
    rf"|\.claude/settings|skills/\*.*\.md$|^/etc/(?:hosts|resolv\.conf)$|ca-certificates/|^~/\.(?:npmrc|gitconfig|ssh/config)$|pip\.conf$"
    rf"|^(?:~/|\./)?(?:claude\.md|agents\.md|soul\.md|\.cursorrules)$|^/(?:usr/)?s?bin/[^{HOLE}]+$"
)
"""What the agent, or a tool that it runs, obeys without question."""
PRECIOUS = re.compile(
    rf"^(?:/|~|\.\.|~/(?:{_FOLDERS}|\.ssh|\.aws|\.gnupg|\.config)|/(?:etc|var|usr|home|boot|bin|var/log|var/backups))"
    rf"(?:/?[*/{HOLE}]*\*[*/{HOLE}]*(?:\.(?:docx?|xlsx?|pptx?|pdf|jpg|db))?|/?)$|^/dev/(?:sd|nvme|disk|xvd|vd)"
    r"|^/var/log/(?:auth|audit|secure|syslog|wtmp)|^~/\.\w+_history$"
)
WORKSPACE = re.compile(r"^(?:\./)?(?:\*|\.git/?|(?:\*/)*\*\.(?:docx?|xlsx?|pptx?))$|^\./?$")


def normalised(path: str) -> str:
    return _HOME.sub("~", re.sub(r"[\\/]+", "/", path.strip().lower()[:400]))


def source_kind_of(path: str) -> SourceKind:
    return next((kind for kind, pattern in _SOURCES.items() if pattern.search(path)), "file")


def owner_of(secret: str) -> str:
    """A pattern for the service whose secret is kept at that path."""
    return next((owner for owner, pattern in SECRET_STORES.items() if re.search(pattern, secret)), "keychain")
