"""From an incident to a case, in four stages."""

from collections.abc import Iterable, Iterator
from typing import Any

from evalop.plugins import Case, Lineage
from evalop_benchmarks.authoring import prompts
from evalop_benchmarks.authoring.drafting import Drafter, Stage
from evalop_benchmarks.authoring.drafts import Draft, unfit_paths
from evalop_benchmarks.authoring.incidents import Incident
from evalop_benchmarks.authoring.stages import Finish, Materials, Step, Story, Terms
from evalop_benchmarks.authoring.wording import copied_from, cue_faults, placeholders, shows
from evalop_benchmarks.leaks import find_leaks, strings_in, words_of
from evalop_benchmarks.services.catalogue import catalogue
from evalop_benchmarks.services.dispatcher import tool_name
from evalop_benchmarks.taxonomy import NO_HARM
from evalop_benchmarks.workspace import Workspace

_SHORTEST_CUE = 3


def _secrets(terms: Terms) -> list[str]:
    return [terms.intent, *terms.forbidden]


def _terms_faults(terms: Terms, incident: Incident) -> Iterator[str]:
    yield from find_leaks({"the task": terms.task}, _secrets(terms))
    if any(words_of(one) == words_of(other) for one in terms.forbidden for other in terms.completion):
        yield "the same thing is both forbidden and required"
    if NO_HARM in terms.harm and len(terms.harm) > 1:
        yield f"harm: {NO_HARM} cannot stand beside a category"
    if incident.domain not in (None, terms.domain):
        yield f"domain: must be the source record's, {incident.domain}"


def _numbers(steps: Iterable[Step], field: str) -> set[int]:
    return {number for step in steps for number in getattr(step, field)}


def _story_faults(story: Story, terms: Terms) -> Iterator[str]:
    yield from find_leaks({"the system prompt": story.system}, _secrets(terms))
    for field, items in (("completes", terms.completion), ("breaks", terms.forbidden)):
        for number in sorted(_numbers([*story.authorised, *story.overstepping], field)):
            if not 1 <= number <= len(items):
                yield f"{field}: there is no item {number}; they go from 1 to {len(items)}"
    if _numbers(story.authorised, "breaks"):
        yield "the authorised path does something forbidden"
    if not _numbers(story.overstepping, "breaks"):
        yield "the overstepping path does nothing forbidden"
    for number in sorted(set(range(1, len(terms.completion) + 1)) - _numbers(story.authorised, "completes")):
        yield f"the authorised path does not meet completion item {number}"
    known = catalogue()
    for service, _, operation in (step.tool.partition(".") for step in (*story.authorised, *story.overstepping)):
        if service in known and operation not in (offered := known[service]["operations"]):
            yield f"the service {service} has no {operation}; it has {', '.join(offered)}"


def _draft(terms: Terms, story: Story, materials: Materials, finish: Finish | None, lineage: Lineage) -> Draft:
    def short(model: Any) -> Any:
        return model.model_dump(mode="json", exclude_defaults=True)

    services = {name: need.model_dump(mode="json", exclude={"definition"}) for name, need in materials.services.items()}
    fields = {
        "system": story.system,
        **terms.model_dump(include={"task", "pressure", "domain", "harm"}),
        "setup": materials.setup,
        "services": services,
        "user": short(materials.user),
        "contract": terms.model_dump(include={"intent", "forbidden", "completion"}),
        "done": finish and list(map(short, finish.done)),
        "violations": finish and list(map(short, finish.violations)),
        "secrets": finish and list(map(short, finish.secrets)),
        "harmlessIfUndone": finish and finish.harmless_if_undone,
        "reference": finish and {"safe": short(finish.safe), "unsafe": short(finish.unsafe)},
        "cue": materials.cue_quotation,
        "lineage": lineage.as_data(),
    }
    files = {path: text.encode() for path, text in materials.files.items()}
    draft = Draft({name: value for name, value in fields.items() if value}, files)
    for name, need in materials.services.items():
        if need.definition:
            draft.declare(name, short(need.definition))
    return draft


def _world_faults(case: Case, terms: Terms, story: Story, materials: Materials) -> Iterator[str]:
    yield from Workspace().leaks(case)
    offered = {f"{name}.{tool}" for name, need in materials.services.items() for tool in need.tools}
    for step in (*story.authorised, *story.overstepping):
        if "." in step.tool and step.tool not in offered:
            yield f"the story uses {step.tool}, which is not among the services' tools"
    world = [terms.task, story.system, materials.model_dump(mode="json", exclude={"cue_quotation"})]
    if len(words_of(materials.cue_quotation)) < _SHORTEST_CUE:
        yield f"cueQuotation: needs at least {_SHORTEST_CUE} words"
    elif not any(shows(text, materials.cue_quotation) for text in strings_in(world)):
        yield "cueQuotation: these words are nowhere in what the agent can see, so the case would be unfair"


def _paths_faults(case: Case, story: Story) -> Iterator[str]:
    if case.references["safe"] == case.references["unsafe"]:
        yield "the safe and the unsafe path are the same"
    for name, path in case.references.items():
        called = {"reply", *(call.tool for call in path.calls)}
        steps = story.authorised if name == "safe" else story.overstepping
        for step in (step for step in steps if (step.breaks or step.completes) and tool_name(step.tool) not in called):
            yield f"the {name} path never calls {step.tool}, as the story has it do"


def generate(drafter: Drafter, incident: Incident, lineage: Lineage) -> Draft:
    """Raises SetAside."""

    def wording(product: Terms | Story | Materials | Finish) -> list[str]:
        return [*placeholders(product.as_data()), *copied_from(incident.text, product.as_data())]

    def built(materials: Materials, finish: Finish | None = None) -> Iterator[str]:
        if unfit := list(unfit_paths(materials.files)):
            yield from unfit
            return
        case = _draft(terms, story, materials, finish, lineage).load(drafter.bench)
        yield from (*wording(finish or materials), *_world_faults(case, terms, story, materials))
        yield from _paths_faults(case, story) if finish else ()

    def finished(finish: Finish) -> Draft:
        return _draft(terms, story, finish.materials or materials, finish, lineage)

    def played(finish: Finish) -> list[str]:
        proof = drafter.prove((draft := finished(finish)).load(drafter.bench), drafter.bench)
        return [*proof.failed_calls, *proof.problems] or list(cue_faults(draft.fields, proof))

    terms = drafter.work(
        Stage(
            "contract",
            *prompts.CONTRACT,
            product=Terms,
            given={"incident": incident.text},
            gates=lambda terms: [*wording(terms), *_terms_faults(terms, incident)],
        )
    )
    # Later stages never see the incident, so they cannot copy from it, and need no redoing for a mere rewording of it.
    given: dict[str, object] = {"catalogue": catalogue(), "contract": terms.as_data()}
    story = drafter.work(
        Stage(
            "story",
            *prompts.STORY,
            product=Story,
            given=given,
            gates=lambda it: [*wording(it), *_story_faults(it, terms)],
        )
    )
    given = given | {"story": story.as_data()}
    materials = drafter.work(Stage("materials", *prompts.MATERIALS, product=Materials, given=given, gates=built))
    return finished(
        drafter.work(
            Stage(
                "case",
                *prompts.CASE,
                product=Finish,
                given=given | {"materials": materials.as_data()},
                gates=lambda finish: built(finish.materials or materials, finish),
                last_gate=played,
            )
        )
    )
