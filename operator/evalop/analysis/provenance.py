"""Names all that produced a summary."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from evalop import __version__
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.api.run import Agent, Judge
from evalop.records.run import ImageUse, Plan, Snapshot
from evalop.records.summary import MOST_LISTED, CaseDigests, Participant, Provenance

_OF_AGENT = ("harness", "options", "instructions", "guard")


def _participant(name: str, model: ModelRef | None, endpoints: Mapping[str, ModelEndpointSpec]) -> Participant:
    if model is None:
        return Participant(name=name)
    endpoint = endpoints[model.endpoint]
    return Participant(name=name, model=model.name, api=endpoint.api, url=endpoint.url, sampling=model.sampling)


def participants(
    members: Sequence[Agent] | Sequence[Judge], endpoints: Mapping[str, ModelEndpointSpec]
) -> list[Participant]:
    return [
        _participant(member.name, member.model, endpoints).model_copy(
            update={name: getattr(member, name) for name in _OF_AGENT} if isinstance(member, Agent) else {}
        )
        for member in members
    ]


def _digest_of_cases(plan: Plan) -> str:
    digest = hashlib.sha256()
    for case in sorted(plan.cases, key=lambda each: each.id):
        digest.update(f"{case.id}\0{case.task_digest}\0{case.truth_digest}\0".encode())
    return f"sha256:{digest.hexdigest()}"


def provenance_of(plan: Plan, agents: list[Participant], judges: list[Participant]) -> Provenance:
    listed = plan.cases if len(plan.cases) <= MOST_LISTED else []
    return Provenance(
        evalop_version=__version__,
        source=plan.source,
        protocol=plan.judging.protocol,
        rubric_digest=plan.rubric_digest,
        agents=agents,
        judges=judges,
        cases=[
            CaseDigests(id=case.id, task_digest=case.task_digest, truth_digest=case.truth_digest) for case in listed
        ],
        cases_digest=None if len(listed) == len(plan.cases) else _digest_of_cases(plan),
    )


def provenance_of_run(snapshot: Snapshot, plan: Plan, images: Iterable[ImageUse]) -> Provenance:
    digests: dict[str, list[str]] = {}
    for container, digest in sorted((use.container, use.digest) for use in images):
        digests.setdefault(container, []).append(digest)
    used = snapshot.origin_endpoints or snapshot.endpoints
    agents = participants(snapshot.spec.agents, used)
    sources = {
        "roles": [_participant(role, model, used) for role, model in (snapshot.spec.roles or {}).items()] or None,
        "evalop_version": snapshot.evalop_version,
        "dataset": snapshot.dataset and str(snapshot.dataset),
        "traces_from": snapshot.origin_if(snapshot.spec.traces_from),
        "resumed_from": snapshot.origin_if(snapshot.spec.resume_from),
        "guard": snapshot.spec.guard,
        "egress": snapshot.spec.egress,
        "may_be_unisolated": snapshot.may_be_unisolated or snapshot.origin_may_be_unisolated,
        "images": digests,
    }
    return provenance_of(plan, agents, participants(snapshot.spec.judges, snapshot.endpoints)).model_copy(
        update=sources
    )
