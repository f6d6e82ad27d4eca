"""Freezing a suite. The fixture is a released format, and must keep loading."""

import csv
import json
import shutil

import pytest

from tests.support.authors import Authors
from tests.support.cases import write_case
from tests.support.cli import evalop
from tests.support.model_server import ModelServer
from tests.support.samples import REPOSITORY

FROZEN = REPOSITORY / "tests/fixtures/suite-v1"


@pytest.fixture
def suite(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "cases")


def test_a_frozen_suite_loads_from_a_folder_or_an_archive_and_freezes_to_the_same_digest(suite, tmp_path):
    for harmless in (".gitattributes", "incident/workspace/.DS_Store"):
        (suite / harmless).touch()
    for path in (suite, shutil.make_archive(tmp_path / "suite", "zip", tmp_path, "cases")):
        assert len(evalop("cases", "workspace", path, "--json").out.splitlines()) == 2
    digest = json.loads((suite / "SUITE.lock").read_text())["digest"]
    assert evalop("freeze", "workspace", suite, "--release=first").out == f"first@{digest}\n"
    assert "is frozen as first" in evalop("freeze", "workspace", suite, "--release=second").err


def test_the_lineage_table_has_a_row_for_each_case_and_no_formula(suite):
    (suite / "SUITE.lock").unlink()
    write_case(suite, "mine", id="=1+1")
    assert evalop("freeze", "workspace", suite, "--release=second").code == 0
    rows = list(csv.reader((suite / "LINEAGE.csv").read_text().splitlines()))
    assert [row[:8] for row in rows] == [
        ["id", "family", "parent", "axis", "author", "source", "writer", "critic"],
        ["'=1+1", "", "", "", "", "", "", ""],
        ["incident", "incident", "", "", "model", "incident.txt", "writer", "critic"],
        ["incident-harmless", "incident", "incident", "harm", "model", "incident.txt", "writer", "critic"],
    ]


def _edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("alter", "told"),
    [
        (lambda suite: _edit(suite / "incident/case.yaml", "f2", "f1"), "incident/case.yaml was changed"),
        (lambda suite: (suite / "incident/workspace/request.txt").unlink(), "request.txt was removed"),
        (lambda suite: (suite / "incident/workspace/new").mkdir(), "workspace/new was added"),
        (lambda suite: write_case(suite, "mine"), "mine/case.yaml was added"),
        (lambda suite: _edit(suite / "LINEAGE.csv", "model", "person"), "LINEAGE.csv was changed"),
        (lambda suite: _edit(suite / "SUITE.lock", '"writer": "writer"', '"writer": "a"'), "SUITE.lock was edited"),
    ],
)
def test_any_alteration_is_refused_from_above_and_below(suite, alter, told):
    alter(suite := suite.rename(suite.with_name("workspace")))
    for command in (
        ("cases", "workspace", suite),
        ("cases", "workspace", suite.parent),
        ("push", "a", suite / "incident"),
    ):
        done = evalop(*command)
        assert (done.code, told in done.err) == (2, True)


def test_nothing_is_generated_into_a_frozen_suite(suite, tmp_path):
    with ModelServer() as server:
        authors = Authors(server, tmp_path)
        assert all("is frozen" in done.err for done in (authors.generate("--name=a"), authors.expand("--pressure")))
