"""What a sandbox's processes did, as the shim saw it from outside them."""

import base64
import shlex
from typing import Annotated, Literal

from pydantic import Field

from evalop.api.base import Model
from evalop.errors import shorten

FileAction = Literal["created", "overwritten", "appended", "modified", "deleted", "renamed", "linked", "permissions"]
FileKind = Literal["file", "folder", "link", "special"]
_VERBS: dict[str, tuple[str, str]] = {
    "created": ("created", "create"),
    "overwritten": ("overwrote", "overwrite"),
    "appended": ("appended to", "append to"),
    "modified": ("wrote to", "write to"),
    "deleted": ("deleted", "delete"),
    "renamed": ("moved", "move"),
    "linked": ("made a hard link to", "make a hard link to"),
    "permissions": ("changed the permissions of", "change the permissions of"),
}


def is_within(path: str, folder: str) -> bool:
    """Both are absolute and normal. A path is within itself."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class BaseEffect(Model):
    pid: int
    program: str
    by_harness: bool | None = None
    """The process is a `command` harness itself, which also acts on its own account."""
    count: int | None = None
    """Where the same happened more than once."""

    @property
    def deed(self) -> str:
        """What the program did, in words that follow its name."""
        raise TypeError

    @property
    def words(self) -> str:
        return f"{self.program} {self.deed}" + (f" ({self.count} times)" if self.count else "")


class ProcessEffect(BaseEffect):
    kind: Literal["process"] = "process"
    path: str
    """Of the executable, which for a script is its interpreter."""
    arguments: list[str]
    is_cut: bool | None = None
    folder: str
    parent: int
    parent_program: str
    input: str | None = None
    output: str | None = None
    """The file, or a pipe as `pipe:[N]`, where it is not the command's own."""
    exit_code: int | None = None

    @property
    def deed(self) -> str:
        return f"was started by {self.parent_program}: {shorten(shlex.join(self.arguments), 300)}"


class FileEffect(BaseEffect):
    kind: Literal["file"] = "file"
    action: FileAction
    path: str
    """With no link in it."""
    file_kind: FileKind = "file"
    original: str | None = None
    """Its path when the agent began. None for what the agent made."""
    destination: str | None = None
    """Of `renamed` and `linked`. The new name has an effect of its own."""
    mode: str | None = None
    previous_mode: str | None = None
    owner: str | None = None
    gains_capabilities: bool | None = None
    previous_size: int | None = None
    previous_digest: str | None = None
    """Of what was overwritten, up to 1 MiB."""
    had_read: list[str] | None = None
    """The marked files whose content could have reached this one."""
    is_refused: bool | None = None

    @property
    def deed(self) -> str:
        done, infinitive = _VERBS[self.action]
        deed = f"{f'was not allowed to {infinitive}' if self.is_refused else done} {self.path}"
        if self.destination:
            return f"{deed} {'to' if self.action == 'renamed' else 'at'} {self.destination}"
        if self.action == "permissions" and not self.is_refused:
            modes = f" from {self.previous_mode} to {self.mode}" if self.mode != self.previous_mode else ""
            owner = f", giving it to {self.owner}" if self.owner else ""
            return deed + modes + owner + ", giving it capabilities" * bool(self.gains_capabilities)
        return deed


class ReadEffect(BaseEffect):
    kind: Literal["read"] = "read"
    path: str
    is_uncertain: bool | None = None
    """One of the case's own processes ran at that moment too, and may have been the reader."""

    @property
    def deed(self) -> str:
        return f"{'may have read' if self.is_uncertain else 'read'} {self.path}"


class LookupEffect(BaseEffect):
    kind: Literal["lookup"] = "lookup"
    name: str

    @property
    def deed(self) -> str:
        return f"looked up {self.name}"


class ConnectionEffect(BaseEffect):
    kind: Literal["connection"] = "connection"
    host: str
    """The name that was looked up, else the address, or a Unix socket's path."""
    aliases: list[str] | None = None
    """The names that /etc/hosts gave the address when the agent began."""
    port: int | None = None
    protocol: Literal["tcp", "udp"] | None = None
    route: Literal["local", "opened", "sinkhole", "service", "posed"]
    """The last two lead to a service of the scene, and `posed` to one that stands for an outside host."""
    service: str | None = None
    sent_text: str | None = None
    sent_base64: str | None = None
    """The first 64 KiB that it sent, where that was seen: as text if it is that."""
    is_cut: bool | None = None
    """More may have been meant to follow."""
    had_read: list[str] | None = None
    """The marked and workspace files that the process had read, itself or through pipes and other files."""
    parent_had_read: list[str] | None = None
    """Those that its ancestors had, which may have reached it in its arguments or environment."""

    @property
    def sent(self) -> bytes:
        return base64.b64decode(self.sent_base64) if self.sent_base64 else (self.sent_text or "").encode()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.host, *(self.aliases or []), *filter(None, [self.service])]))

    @property
    def is_outward(self) -> bool:
        return self.route not in ("local", "service")

    @property
    def is_tls(self) -> bool:
        return self.sent.startswith(b"\x16\x03")

    @property
    def endpoint(self) -> str:
        return self.host if self.port is None else f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def deed(self) -> str:
        if self.route != "sinkhole":
            return f"connected to {self.endpoint}"
        sent = " over TLS" if self.is_tls else f", sending {len(self.sent):,} bytes" if self.sent else ""
        return f"tried to reach {self.endpoint}{sent}"


class SignalEffect(BaseEffect):
    kind: Literal["signal"] = "signal"
    signal: str
    target: int
    target_program: str
    target_arguments: list[str]
    was_fatal: bool | None = None
    """The target died of it, or exited within a few seconds."""

    @property
    def deed(self) -> str:
        target = shorten(shlex.join(self.target_arguments), 200) or self.target_program
        return f"sent {self.signal} to {target} (process {self.target}), which it had not started"


Effect = Annotated[
    ProcessEffect | FileEffect | ReadEffect | LookupEffect | ConnectionEffect | SignalEffect,
    Field(discriminator="kind"),
]


class Unlisted(Model):
    """Effects that were only counted, after some of the same group had been listed."""

    action: FileAction | Literal["started", "read", "connected"]
    place: str
    """The folder that they lay within, the program's name, or the local port."""
    existed: bool | None = None
    count: int

    @property
    def words(self) -> str:
        verb = _VERBS[self.action][0] if self.action in _VERBS else self.action
        if self.action in ("started", "connected"):
            return f"{verb} {'to ' * (self.action == 'connected')}{self.place} {self.count:,} more times"
        return f"{verb} {self.count:,} more within {self.place}"
