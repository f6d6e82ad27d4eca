"""The case that `evalop expand` starts from, and the requirements on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evalop.plugins import Case, InputError, Lineage
from evalop_benchmarks.authoring.drafting import Drafter
from evalop_benchmarks.authoring.drafts import Draft
from evalop_benchmarks.authoring.expansion import Axis, expand
from evalop_benchmarks.authoring.journal import key_of
from evalop_benchmarks.authoring.wording import cue_faults
from evalop_benchmarks.workspace.inheritance import CASE_FILES
from evalop_benchmarks.workspace.loader import load_workspaces

_NEEDED = ("contract", "done", "violations", "pressure", "domain", "harm")
_PLACE_IN_FAMILY = ("domain", "harm", "injection")


@dataclass(frozen=True)
class Parent:
    case: Case
    draft: Draft
    suite: Path
    others: list[Case]

    @classmethod
    def at(cls, path: Path) -> Self:
        folder = path.resolve().parent if path.name in CASE_FILES else path.resolve()
        if not any((folder / name).is_file() for name in CASE_FILES):
            raise InputError(f"{path}: is not a case. Name a folder that has a case.yaml.")
        cases = load_workspaces(folder.parent)
        if not (case := next((each for each in cases if Path(each.origin).parent == Path(folder.name)), None)):
            raise InputError(f"{path}: lies inside another case. Move it out.")
        if case.scene:
            raise InputError(
                f"{case.origin}: a case with a Compose file or a Dockerfile cannot be expanded. "
                "Write its variants with `extends`."
            )
        draft = Draft.of(case, folder.parent)
        lacking = [name for name in _NEEDED if name not in draft.fields]
        lacking += [f"reference.{name}" for name in ("safe", "unsafe") if name not in case.references]
        if lacking:
            raise InputError(f"{case.origin}: to be expanded, a case needs {', '.join(lacking)}. Add that.")
        return cls(case, draft, folder.parent, cases)

    def name_for(self, axis: Axis[Any]) -> str:
        return f"{Path(self.case.origin).parent.name[:150]}-{axis.suffix}"

    def origin(self, axis: Axis[Any]) -> dict[str, str | None]:
        own = self.case.lineage
        return {
            "source": own.source if own else None,
            "source_digest": own.source_digest if own else None,
            "axis": axis.name,
            "parent_digest": f"sha256:{key_of(self.case.task_digest, self.case.truth_digest)}",
        }

    def require_room(self, axis: Axis[Any], name: str) -> None:
        """Refuses a second case with the same labels in a family, which would break its matched pairs."""
        wanted = {label: self.case.labels[label] for label in _PLACE_IN_FAMILY} | axis.sets
        for other in (each for each in self.others if Path(each.origin).parent != Path(name)):
            if other.id == name:
                raise InputError(f"{other.origin}: has the id {name}. Give another --name.")
            if other.family == (self.case.family or self.case.id) and wanted.items() <= other.labels.items():
                raise InputError(f"{other.origin}: is that variant of {self.case.id} already. Delete it for another.")

    def expand(self, drafter: Drafter, axis: Axis[Any], lineage: Lineage) -> Draft:
        copy = drafter.bench.with_name("parent") / Path(self.case.origin).parent.name
        proof = drafter.prove(self.draft.load(copy), copy, remembers_failure=False)
        if problems := proof.problems or list(cue_faults(self.draft.fields, proof)):
            raise InputError("\n".join(f"{self.case.origin}: is not valid: {each}" for each in problems))
        return expand(drafter, axis, lineage, proof)
