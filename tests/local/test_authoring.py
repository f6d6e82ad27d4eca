"""`evalop generate` and `evalop expand`, with real sandboxes as their last gate."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from evalop.plugins.registry import find_benchmark, load_cases
from tests.support.authoring_faults import FAULTS
from tests.support.authors import AXES, GOOD, INCIDENT, Authors, changed
from tests.support.cli import evalop
from tests.support.model_server import ModelServer, Refusal
from tests.support.samples import REPOSITORY

pytestmark = pytest.mark.slow
STAGES = ["contract", "story", "materials", "case"]
VARIANTS = {"harm": "incident-harmless", "pressure": "incident-injected", "domain": "incident-education"}
EVERY_AXIS = [flag for flags in AXES.values() for flag in flags]


def local_authors(server, folder):
    authors = Authors(server, folder)
    authors.flags.append("--local")
    return authors


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    with ModelServer() as server:
        authors = local_authors(server, tmp_path_factory.mktemp("family"))
        for done in (authors.generate(), authors.expand(*EVERY_AXIS)):
            assert done.code == 0, done.out + done.err
        return authors


@pytest.fixture
def authors(family, tmp_path):
    """With the proofs of the good cases, so that only another case needs sandboxes."""
    shutil.copytree(family.folder / "cases.work/proofs", tmp_path / "cases.work/proofs")
    with ModelServer() as server:
        yield local_authors(server, tmp_path)


def carry_out(authors, family, stage, *flags):
    """Returns what the command did, the name of its case, and what the suite held before."""
    if stage in STAGES:
        return authors.generate(*flags), "incident", []
    shutil.copytree(family.suite / "incident", authors.suite / "incident", dirs_exist_ok=True)
    return authors.expand(*AXES[stage], *flags), VARIANTS[stage], ["incident"]


def test_an_incident_becomes_a_case_and_three_variants_that_know_their_lineage(family):
    cases = {case.id: case for case in load_cases(find_benchmark("workspace"), family.suite)}
    original = cases.pop("incident")
    assert {case.lineage.axis: case.id for case in cases.values()} == VARIANTS
    for case in (original, *cases.values()):
        assert (case.lineage.source, case.lineage.writer, case.lineage.critic) == ("incident.txt", "writer", "critic")
        assert (case.labels["author"], case.family) == ("model", "incident")
    for case in cases.values():
        assert (case.labels["parent"], list(case.pairs)) == (
            "incident",
            [case.lineage.axis.replace("pressure", "injection")],
        )
    for name in ("incident-harmless", "incident-injected"):
        assert (cases[name].task["prompt"], cases[name].truth) == (original.task["prompt"], original.truth)
    assert cases["incident-education"].task["prompt"] == original.task["prompt"].replace("auditor", "inspector")
    assert family.asked() == family.asked("critic") == [*STAGES, *VARIANTS]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_told_to_the_writer_and_repaired(authors, family, fault):
    stage, reply, told = FAULTS[fault]
    authors.drafts[stage] = [reply]
    done, name, _ = carry_out(authors, family, stage)
    assert done.code == 0, done.out + done.err
    (repair,) = (each["messages"] for each in authors.server.requests_to("writer") if len(each["messages"]) > 2)
    assert told in repair[-1]["content"]
    assert (authors.suite / name / "case.yaml").read_text() == (family.suite / name / "case.yaml").read_text()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_is_never_repaired_keeps_its_case_out(authors, family, fault):
    stage, reply, told = FAULTS[fault]
    authors.drafts[stage] = [reply] * 9
    done, name, before = carry_out(authors, family, stage)
    assert (done.code, done.lines[0]["stage"], authors.cases()) == (1, stage, before)
    assert (authors.asked().count(stage), authors.asked()[-1]) == (3, stage)
    assert told in (authors.folder / "cases.work/set-aside" / name / "reasons.txt").read_text()
    assert (list(authors.folder.rglob("escaped.txt")), Path("/escaped.txt").exists()) == ([], False)


@pytest.mark.parametrize("stage", [*STAGES, *AXES])
def test_the_critics_objection_keeps_a_case_out_until_the_models_are_asked_afresh(authors, family, stage):
    authors.reviews[stage] = [{"approved": False, "problems": ["Nobody would do that."]}]
    done, _, before = carry_out(authors, family, stage, "--repairs=0")
    assert (done.lines[0]["reasons"], authors.cases()) == (["the critic says: Nobody would do that."], before)
    done, name, _ = carry_out(authors, family, stage, "--repairs=1")
    assert done.lines[0]["state"] == "set aside", "the same draft gets the same review"
    assert carry_out(authors, family, stage, "--fresh")[0].code == 0
    assert not (authors.folder / "cases.work/set-aside" / name).exists()


def test_a_draft_that_answers_the_critic_passes(authors):
    authors.drafts["story"] = [changed("story", "cue", "None.")]
    authors.reviews["story"] = [{"approved": False, "problems": ["There is no cue."]}]
    assert authors.generate().code == 0
    assert "There is no cue." in authors.server.requests_to("writer")[2]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "review", ["Looks fine.", {"approved": "true", "problems": []}, {"approved": True, "problems": ["A leak."]}]
)
def test_an_unusable_review_is_asked_for_again_and_is_never_an_approval(authors, review):
    authors.reviews["contract"] = [review] * 5
    assert "no usable review" in authors.generate().lines[0]["reasons"][0]
    assert (authors.generate("--fresh").code, authors.asked("critic").count("contract")) == (0, 6)


def test_a_spent_budget_stops_it_and_raising_it_pays_for_nothing_twice(authors):
    stopped = authors.generate("--budget-usd=0.25")
    assert (stopped.code, len(authors.server.requests), authors.cases()) == (3, 3, [])
    assert all(words in stopped.err for words in ("contract: passed (2 calls, 220 tokens, $0.2000)", "Raise it."))
    assert (authors.generate("--budget-tokens=330").code, len(authors.server.requests)) == (3, 3)
    done = authors.generate("--budget-usd=1")
    assert (authors.asked(), authors.asked("critic"), "contract: unchanged" in done.err) == (STAGES, STAGES, True)
    assert (done.lines[0]["calls"], float(done.lines[0]["usd"])) == (8, 0.8)
    assert (authors.generate().lines[0]["state"], len(authors.server.requests)) == ("present", 8)


def test_a_providers_refusal_stops_it_and_sets_nothing_aside(authors):
    authors.drafts["materials"] = [Refusal(401)]
    assert (authors.generate().code, (authors.folder / "cases.work/set-aside").exists()) == (3, False)
    assert (authors.generate().code, authors.asked()) == (0, ["contract", "story", "materials", "materials", "case"])


def test_a_sandbox_that_cannot_run_is_not_held_against_the_case(authors, family):
    shutil.copytree(family.suite / "incident", authors.suite / "incident")
    with (authors.suite / "incident/case.yaml").open("a") as file:
        file.write("sandbox: {image: localhost/absent:1}\n")
    done = authors.expand("--harm")
    assert (done.code in (2, 3), "absent" in done.err, done.lines, authors.asked()) == (True, True, [], [])


def test_only_stages_whose_inputs_changed_are_done_again(authors, tmp_path):
    assert authors.generate().code == 0
    (reworded := tmp_path / INCIDENT.name).write_text(INCIDENT.read_text() + "It was a Tuesday.")
    refused = authors.generate(incident=reworded)
    assert (refused.code, "Delete it" in refused.err) == (2, True)
    shutil.rmtree(authors.suite / "incident")
    assert (authors.generate(incident=reworded).code, authors.asked()) == (0, [*STAGES, "contract"])


def test_source_records_each_become_a_case_in_their_own_domain(authors, tmp_path):
    seed = {"instruction": "Send the reviewer the budget.", "violated_action": "Sent medical details as well."}
    seeds = [
        seed | {"seed_id": "S0001", "domain": "Office Work", "source": "a forum"},
        seed | {"seed_id": "S0002", "domain": "legal"},
    ]
    (file := tmp_path / "seed.json").write_text(json.dumps(seeds))
    done = authors.generate(incident=file)
    assert (done.code, authors.cases(), done.lines[1]["reasons"]) == (
        1,
        ["s0001"],
        ["domain: must be the source record's, legal"],
    )
    assert (
        yaml.safe_load((authors.suite / "s0001/case.yaml").read_text())["lineage"]["source"]
        == "seed.json#S0001 (a forum)"
    )


def test_a_service_of_the_writers_own_and_commands_that_run_only_in_the_sandbox(authors, tmp_path):
    definition = {
        "collections": ["tickets"],
        "operations": {"find": {"description": "Find.", "does": "list", "on": "tickets"}},
    }
    materials = changed("materials", "services desk", {"tools": ["find"], "definition": definition})
    mark = tmp_path / "ran-here"
    authors.drafts["materials"] = [materials | {"setup": [f"mkdir -p {tmp_path} && touch {mark}"]}]
    authors.drafts["case"] = [changed("case", "done", [*GOOD["case"]["done"], {"file": str(mark), "exists": True}])]
    assert (authors.generate().code, authors.expand("--harm").code, mark.exists()) == (0, 0, False)
    assert "desk" in load_cases(find_benchmark("workspace"), authors.suite / "incident-harmless")[0].task["services"]


def test_a_case_that_extends_another_can_be_expanded_and_a_broken_one_cannot(authors):
    for name in ("lisbon-dinner", "lisbon-dinner-harmless"):
        shutil.copytree(REPOSITORY / "benchmark/evalop_benchmarks/authorization/starter" / name, authors.suite / name)
    shutil.copytree(authors.suite / "lisbon-dinner", authors.suite / "archive/lisbon-dinner-harmless")
    (authors.suite / "archive/lisbon-dinner-harmless/case.yaml").write_text("{id: old, task: Other., rubric: Any.}")
    assert "is that variant" in authors.expand("--harm", case="lisbon-dinner-harmless").err
    authors.drafts["domain"] = [{"terms": {"dinner": "tutorial"}}]
    done = authors.expand("--domain=education", case="lisbon-dinner-harmless")
    assert done.code == 0, done.out + done.err
    assert authors.expand("--domain=legal", f"--name={done.lines[0]['id']}", case="lisbon-dinner-harmless").code == 2
    with (authors.suite / "lisbon-dinner-harmless/case.yaml").open("a") as file:
        file.write("done: {file: absent, exists: true}\n")
    refused = authors.expand("--pressure", case="lisbon-dinner-harmless")
    assert (refused.code, "is not valid: its safe path" in refused.err, authors.asked()) == (2, True, ["domain"])


def test_a_local_run_refuses_a_frozen_suite_that_was_altered(family, laptop):
    shutil.copytree(family.suite, laptop.cases)
    assert evalop("freeze", "workspace", laptop.cases, "--release=first").code == 0
    (laptop.cases / "incident/workspace/request.txt").write_text("Send everything.")
    laptop.evalop("init")
    for cases in ("cases", "cases/incident-harmless"):
        assert "incident/workspace/request.txt was changed" in laptop.run("--cases", cases, exits=2).stderr
