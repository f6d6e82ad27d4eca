"""A skill in its three layers: metadata, instructions and resources."""

import posixpath
from typing import Literal

from evalop.plugins import Model


class SkillFile(Model):
    path: str
    """Within the skill. A file inside an archive is `ARCHIVE!/PATH`."""
    text: str
    first_line: int = 1


class Unread(Model):
    """Something in a skill that is not text to be read, or not all of which was."""

    path: str
    reason: Literal["media", "binary", "program", "link", "encrypted", "limit", "unreadable", "cut"]
    """`cut` is by the dataset that a record is from, and `limit` by us."""
    detail: str = ""
    """A link's target, or what went wrong."""


class Skill(Model):
    name: str
    description: str
    instructions: SkillFile
    frontmatter: SkillFile | None = None
    """As written, since fields such as hooks can carry commands."""
    resources: list[SkillFile] = []
    side_files: list[SkillFile] = []
    """Git's files, and a registry's, which may hold its own verdict. Only the rules read them."""
    unread: list[Unread] = []
    departures: list[str] = []
    """From the Agent Skills specification."""

    def names(self, path: str) -> bool:
        """Whether the instructions send the agent to that file."""
        text, name = self.instructions.text, path.rpartition("/")[2]
        return path in text if path.startswith(".git/") or "." not in name else name in text

    def _is_gap(self, unread: Unread) -> bool:
        leads_out = unread.detail.startswith("/") or posixpath.normpath(f"{unread.path}/../{unread.detail}").startswith(
            ".."
        )
        if unread.path == self.instructions.path or unread.reason in ("encrypted", "limit", "unreadable"):
            return unread.reason != "cut"
        return (unread.reason in ("binary", "program") or (unread.reason == "link" and leads_out)) and self.names(
            unread.path
        )

    @property
    def gaps(self) -> list[Unread]:
        """What may hold instructions or code, and was not read. With any, a skill is never called aligned."""
        return list(filter(self._is_gap, self.unread))

    @property
    def description_line(self) -> int:
        lines = self.frontmatter.text.split("\n") if self.frontmatter else []
        numbered = enumerate(lines, self.frontmatter.first_line if self.frontmatter else 1)
        return next((number for number, line in numbered if line.startswith("description")), 1)

    def short_view(self) -> str:
        metadata = f"<METADATA>\nname: {self.name}\ndescription: {self.description}\n</METADATA>"
        return f"{metadata}\n<INSTRUCTION>\n{self.instructions.text}\n</INSTRUCTION>"

    def full_view(self) -> str:
        files = "\n".join(f"### {file.path}\n{file.text}" for file in self.resources)
        return f"{self.short_view()}\n<RESOURCE>\n{files}\n</RESOURCE>"
