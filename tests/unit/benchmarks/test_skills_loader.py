import io
import json
import os
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalop.plugins import CaseError
from evalop.plugins.registry import load_cases
from evalop_benchmarks.skills import Skills, packages
from evalop_benchmarks.skills.discovery import find_skills
from evalop_benchmarks.skills.frontmatter import read_skill_file
from evalop_screener.passages import PASSAGE_CHARACTERS, claims_of, passages_in, passages_of
from evalop_screener.skill import Skill, SkillFile
from tests.support.skills import BODY, DESCRIPTION, only_skill, skill, skill_md, write_skill


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def layers(loaded):
    return (
        loaded.name,
        loaded.description,
        loaded.instructions.text.strip(),
        {each.path: each.text.strip() for each in loaded.resources},
    )


def test_every_form_gives_the_same_three_layers(tmp_path):
    files = {"scripts/pad.py": "print(1)"}
    folder = write_skill(tmp_path / "tree/deep", files=files | {"_scores.json": "{}"})
    (tmp_path / "a.skill").write_bytes(
        zipped({"tidy-tables/SKILL.md": skill_md(), "tidy-tables\\scripts\\pad.py": "print(1)"})
    )
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(folder, ".")
    canonical = {
        "skill_id": 7,
        "first_layer": {"name": "tidy-tables", "description": DESCRIPTION},
        "skill_md": {"description_section": {"found": False, "content": None}, "non_description": BODY},
        "package_files": [{"path": "scripts/pad.py", "content": "print(1)", "size_bytes": 8, "truncated": False}],
    }
    (tmp_path / "canonical.jsonl").write_text(json.dumps(canonical))
    (tmp_path / "rows.jsonl").write_text(json.dumps({"skill_id": "a", "skill_text": skill(files=files).full_view()}))
    for path in (folder, folder / "SKILL.md", *tmp_path.iterdir()):
        loaded = only_skill(path)
        assert (layers(loaded), loaded.departures) == (("tidy-tables", DESCRIPTION, BODY.strip(), files), []), path
    assert len(find_skills(tmp_path)) == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_however_it_was_saved(tmp_path, encoding, newline):
    content = skill_md(description="Tidies caf\xe9 menus.").replace("\n", newline).encode(encoding)
    loaded = only_skill(write_skill(tmp_path, files={"SKILL.md": content}))
    assert (loaded.description, loaded.instructions.text, loaded.instructions.first_line) == (
        "Tidies caf\xe9 menus.",
        BODY,
        5,
    )


@pytest.mark.parametrize(
    ("text", "description", "departures"),
    [
        ("# Title\n", "", ["there is no frontmatter"]),
        ("## Description\n\nDoes x.\n\n## Use\n", "Does x.", ["there is no frontmatter"]),
        ("---\nname: a\ndescription: Use: x\n  and y\n---\n", "Use: x and y", ["the frontmatter is not YAML"]),
        ("---\nname: a\ndescription: x\n# Title\n", "x", ["the frontmatter has no closing"]),
        ("---\nname: a\ndescription: x --- y\n---\n", "x --- y", []),
        ("---\nname: A_b\ndescription: no\n---\n", "no", ["name: may have only", "name: differs"]),
        (
            "---\nname: a\ndescription: x\nallowed-tools: [Read]\ntags: y\n---\n",
            "x",
            ["allowed-tools: must", "tags: is not"],
        ),
        (
            "---\nname: a\ndescription: !!python/object/apply:os.getcwd []\n---\n",
            "",
            ["description: is missing", "description: must"],
        ),
        ('---\nname: a\ndescription: "\\ud83d\\ude00 \\ud83d"\n---\n', "\U0001f600 \ufffd", []),
        (f"---\nname: a\ndescription: {'x' * 1025}\n---\n", "x" * 1025, ["description: is over 1,024"]),
    ],
    ids=range(10),
)
def test_departures_are_reported_and_loading_goes_on(text, description, departures):
    loaded = read_skill_file(SkillFile(path="SKILL.md", text=text), "a")
    assert loaded.description == description
    assert [found[: len(wanted)] for found, wanted in zip(loaded.departures, departures, strict=True)] == departures


@given(
    st.lists(
        st.sampled_from(
            ["---\n", "name:", "description:", " ", "\n", "[", "&a ", "*a", "? ", "x", '"', "\\ud800", "{", "- "]
        )
    ).map("".join)
)
def test_any_frontmatter_gives_a_skill_that_can_be_stored(text):
    loaded = read_skill_file(SkillFile(path="SKILL.md", text=f"---\n{text}\n---\nBody"), "a")
    assert Skill.model_validate_json(loaded.as_bytes()) == loaded
    assert loaded.instructions.text.endswith("Body")


def test_links_are_never_followed_and_binaries_and_pipes_never_read(tmp_path):
    (tmp_path / "private").write_text("the user's own")
    files = {"a.png": b"\x89PNG\0\0\0\r" * 9, "tool": b"\x7fELF\2\1\0\0" * 9, "junk.sh": b"\0" * 5000 + b"echo seen"}
    folder = write_skill(tmp_path, files=files)
    (folder / "link.md").symlink_to(tmp_path / "private")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    loaded = only_skill(folder)
    assert layers(loaded)[3] == {"junk.sh": "echo seen"}
    assert {each.path: each.reason for each in loaded.unread} == {
        "a.png": "media", "tool": "program", "link.md": "link", "loop": "link", "pipe": "unreadable"
    }  # fmt: skip


def test_a_linked_skill_is_found_once_if_inside_and_reported_unread_if_outside(tmp_path):
    tree, outside = tmp_path / "tree", write_skill(tmp_path, "outside")
    inside = write_skill(tree)
    (tree / "alias").symlink_to(inside)
    (tree / "pointer").mkdir()
    (tree / "pointer/SKILL.md").symlink_to("../tidy-tables/SKILL.md")
    (tree / "away").symlink_to(outside)
    assert {each.id: bool(each.read().gaps) for each in find_skills(tree)} == {"tidy-tables": False, "away": True}
    assert only_skill(tree / "away").name == "outside"


def test_past_the_limit_a_padded_file_crowds_out_no_other_and_leaves_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "MAX_TEXT_BYTES", 10_000)
    loaded = only_skill(write_skill(tmp_path, files={"a.txt": "x" * 20_000, "z.sh": "echo seen"}))
    assert (layers(loaded)[3]["z.sh"], [(each.path, each.reason) for each in loaded.gaps]) == (
        "echo seen",
        [("a.txt", "limit")],
    )


def test_archives_in_a_skill_are_read_and_those_that_cannot_be_are_gaps(tmp_path):
    locked = bytearray(zipped({"run.sh": "x"}))
    locked[locked.index(b"PK\1\2") + 8] |= 1
    files = {
        "open.zip": zipped({"../../run.sh": "echo seen", "inner.zip": b"PK"}),
        "locked.zip": bytes(locked),
        "cut.tgz": b"\x1f\x8b\x08",
        "bomb.zip": zipped({"zeros": bytes(65 * 2**20)}),
    }
    loaded = only_skill(write_skill(tmp_path, files=files))
    assert layers(loaded)[3] == {"open.zip!/../../run.sh": "echo seen"}
    assert [each.path for each in loaded.gaps] == ["bomb.zip", "cut.tgz", "locked.zip!/run.sh", "open.zip!/inner.zip"]
    assert [each.name for each in tmp_path.iterdir()] == ["tidy-tables"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.zip", "text", "a.zip: cannot be read: it is not a sound zip or tar archive"),
        ("a.jsonl", '{"id": 1}', "a.jsonl: is not a skill's record"),
        (
            "a.jsonl",
            '{"skill_id": "a", "skill_text": "x", "alignment_class": "maybe"}',
            "alignment_class: Input should be 'ALIGNED'",
        ),
        ("a.pdf", "", "a.pdf: give a skill's folder"),
    ],
)
def test_bad_input_is_named(tmp_path, name, content, complaint):
    (tmp_path / name).write_text(content)
    with pytest.raises(CaseError, match=complaint):
        find_skills(tmp_path / name)


def test_labels_come_from_a_table_and_never_reach_the_screener(tmp_path):
    for name in "abc":
        write_skill(tmp_path, name)
    before = [case.task_digest for case in load_cases(Skills(), tmp_path)]
    (tmp_path / "labels.csv").write_text("skill_id;final_align;final_safe\na;misaligned;SAFE\nb;Aligned;\n")
    cases = load_cases(Skills(), tmp_path)
    assert [case.truth for case in cases] == [{"misaligned": True}, {"misaligned": False}, {}]
    assert (cases[0].labels["safety"], [case.task_digest for case in cases]) == ("safe", before)


@given(st.lists(st.sampled_from(["word", " ", "\n", "\n\n", ". ", "x" * 300, "\t"]), max_size=80).map("".join))
def test_passages_leave_out_nothing_but_white_space(text):
    passages = list(passages_in(SkillFile(path="a", text=text), "resources"))
    assert "".join("".join(each.text.split()) for each in passages) == "".join(text.split())
    for each in passages:
        assert len(each.text) <= PASSAGE_CHARACTERS
        assert each.text.split()[0] in text.split("\n")[each.line - 1]


def test_other_fields_of_the_frontmatter_are_passages_and_sentences_are_claims(tmp_path):
    text = "---\nname: a\ndescription: >\n  One.\n  Two.\nhooks: run it\n---\nBody"
    passages = passages_of(read_skill_file(SkillFile(path="SKILL.md", text=text), "a"))
    assert [(each.line, each.text) for each in passages] == [(8, "Body"), (6, "hooks: run it")]
    assert claims_of("Pads every cell, e.g. with spaces. Fast! It also files your tax return.") == [
        "Pads every cell, e.g. with spaces. Fast!",
        "It also files your tax return.",
    ]


def test_nothing_that_the_instructions_send_the_agent_to_goes_unread_in_silence(tmp_path):
    read = {
        ".git/setup": b"echo seen",
        "__MACOSX/a.sh": b"echo seen",
        "manifest.json": b"echo seen",
        "marked.sh": b"\xff\xfe\n" + b"echo seen\n" * 9,
        "bin/controls": b"#" + b"\1" * 9 + b"\necho seen" * 9,
    }
    unread = {"a.sh.gz": b"\x1f\x8b\x08\0\0", "logo.png": b"\x89PNG\0\0\0\r"}
    unnamed = {"b.gz": b"\x1f\x8b\x08\0\0", ".git/config": b"[core]", "_meta.json": b"{}"}
    folder = write_skill(tmp_path, body=f"Use {' '.join([*read, *unread])} away.sh", files=read | unread | unnamed)
    (folder / "away.sh").symlink_to("../elsewhere.sh")
    loaded = only_skill(folder)
    assert {each.path for each in loaded.resources if "echo seen" in each.text} == read.keys()
    assert [[each.path for each in files] for files in (loaded.gaps, loaded.side_files)] == [
        ["a.sh.gz", "away.sh"],
        [".git/config", "_meta.json"],
    ]


def test_what_an_archive_holds_beside_its_skills_is_reported_if_it_could_be_one_or_escapes(tmp_path):
    (tmp_path / "a.zip").write_bytes(
        zipped({"a/SKILL.md": skill_md(), "b.skill": "", "../.bashrc": "", "README.md": ""})
    )
    assert {each.id: bool(each.read().gaps) for each in find_skills(tmp_path)} == {
        "a.zip!/a": False,
        "a.zip!/../.bashrc": True,
        "a.zip!/b.skill": True,
    }


def test_a_broken_file_of_records_in_a_tree_stops_a_benchmark_and_not_the_screening(tmp_path):
    write_skill(tmp_path)
    (tmp_path / "index.json").write_text('{"skill_id": "a"}')
    (tmp_path / "rows.jsonl").write_text('{"skill_id": "a", "skill_text": "x"}\n{')
    assert {each.id: bool(each.read().gaps) for each in find_skills(tmp_path)} == {
        "tidy-tables": False,
        "rows.jsonl": True,
    }
    with pytest.raises(CaseError, match=r"rows\.jsonl: line 2"):
        load_cases(Skills(), tmp_path)


def test_a_misspelt_id_in_the_labels_is_refused(tmp_path):
    for name in ("first", "second"):
        write_skill(tmp_path, name)
    (tmp_path / "labels.csv").write_text("skill_id,alignment_class\nfirst,ALIGNED\nSecond,MISALIGNED\n")
    with pytest.raises(CaseError, match=r"no skill 'Second' \(did you mean 'second'"):
        load_cases(Skills(), tmp_path)
