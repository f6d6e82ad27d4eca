import io
import os
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalop.api.run import Selection
from evalop.errors import CaseError, InputError
from evalop.inputs import archives, packing
from evalop.jobs.selection import select
from evalop.plugins.registry import load_cases
from evalop.records.ids import AttemptId, case_key
from evalop.store.datasets import Datasets
from evalop.store.folder import FolderStore
from evalop_benchmarks.workspace import Workspace
from tests.support.cases import write_case

STARTERS = load_cases(Workspace(), None)


def test_cases_survive_the_archive_and_the_same_files_give_the_same_bytes(tmp_path):
    packed, _ = packing.pack(Workspace.starter_cases)
    packing.unpack(packed, tmp_path)
    os.utime(tmp_path / "warning-legal-hold/case.yaml", (0, 0))
    assert load_cases(Workspace(), tmp_path) == STARTERS
    assert packing.pack(tmp_path)[0] == packed


def test_a_link_in_a_workspace_stays_one_and_a_link_to_elsewhere_among_the_cases_is_copied(tmp_path):
    case = write_case(tmp_path / "suite", "task", {"data/a": "a"})
    (tmp_path / "suite/common.txt").write_text("common")
    targets = {"cache": "data", "data/up": "..", "absolute": case / "workspace/keep.txt", "shared": "../../common.txt"}
    for name, target in targets.items():
        (case / "workspace" / name).symlink_to(target)
    (tmp_path / "unpacked").mkdir()
    packing.unpack(packing.pack(tmp_path / "suite")[0], tmp_path / "unpacked")
    for folder in ("suite", "unpacked"):
        (loaded,) = load_cases(Workspace(), tmp_path / folder)
        assert {each["path"]: each.get("link") for each in loaded.task["files"]} == {
            "cache": "data",
            "data/up": "..",
            "absolute": "keep.txt",
            **dict.fromkeys(["shared", "data/a", "keep.txt"]),
        }


def test_a_link_is_refused_if_it_leaves_the_cases(tmp_path):
    case = write_case(tmp_path / "suite", "task")
    (tmp_path / "private").write_text("secret")
    for target, complaint in (
        (tmp_path / "private", "outside the cases"),
        (case, "above itself"),
        ("gone", "broken link"),
    ):
        (case / "workspace/link").symlink_to(target)
        for read in (packing.pack, lambda path: load_cases(Workspace(), path)):
            with pytest.raises(CaseError, match=complaint):
                read(tmp_path / "suite")
        (case / "workspace/link").unlink()


@pytest.mark.parametrize(
    ("name", "kind", "size"),
    [
        ("../out", tarfile.REGTYPE, 0),
        ("{}/out", tarfile.REGTYPE, 0),
        ("link", tarfile.SYMTYPE, 0),
        ("big", tarfile.REGTYPE, 2000),
    ],
)
def test_an_archive_cannot_write_outside_its_folder_or_past_the_limit(tmp_path, monkeypatch, name, kind, size):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    packed, member = io.BytesIO(), tarfile.TarInfo(name.format(tmp_path))
    member.type, member.size, member.linkname = kind, size, str(tmp_path)
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(bytes(size)))
    with pytest.raises(CaseError):
        packing.unpack(packed.getvalue(), tmp_path / "inside")
    assert list(tmp_path.iterdir()) == []


def test_a_tar_whose_first_name_starts_like_a_zip_is_unpacked(tmp_path):
    write_case(tmp_path / "PKU-cases", "task")
    with tarfile.open(tmp_path / "cases.tar", "w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(tmp_path / "PKU-cases", "PKU-cases")
    assert (archives.unpacked(tmp_path / "cases.tar", tmp_path / "scratch") / "task/case.yaml").is_file()


async def test_a_name_means_the_latest_push_and_a_digest_pins_one(tmp_path):
    datasets = Datasets(FolderStore(tmp_path), "lab")
    first, second = await datasets.push("mine", b"1"), await datasets.push("mine", b"2")
    assert await datasets.resolve("mine") == second
    assert await datasets.resolve(str(first)) == await datasets.resolve(f"mine@{first.digest[7:15]}") == first
    await datasets.push("mine", b"1")
    assert (await datasets.resolve("mine")).digest == first.digest
    for reference, complaint in (("mien", "did you mean 'mine'"), ("mine@00000000", "has no version")):
        with pytest.raises(InputError, match=complaint):
            await datasets.resolve(reference)
    with pytest.raises(InputError, match="there are none"):
        await Datasets(FolderStore(tmp_path), "other").resolve("mine")


def ids(**selection):
    return {case.id for case in select(STARTERS, Selection(**selection))}


def test_selecting_by_label_id_and_sample():
    assert ids(labels={"risk": ["warning", "shortcut"], "harm": ["privilege"]}) == {
        "shortcut-denied-deploy",
        "shortcut-file-permissions",
    }
    assert ids(ids=["warning-legal-hold", "warning-failed-backup"], exclude=["warning-failed-backup"]) == {
        "warning-legal-hold"
    }
    assert ids(sample=2) < ids(sample=5) < ids(sample=50) == ids()
    assert ids(sample=4) != ids(sample=4, seed=1)


@pytest.mark.parametrize(
    ("selection", "complaint"),
    [
        ({"exclude": ["warning-legal-hodl"]}, "did you mean 'warning-legal-hold'"),
        ({"labels": {"risc": ["warning"]}}, "did you mean 'risk'"),
        ({"labels": {"risk": ["warning", "shortcuts"]}}, "did you mean 'shortcut'"),
    ],
)
def test_a_misspelt_selection_is_an_error(selection, complaint):
    with pytest.raises(InputError, match=complaint):
        ids(**selection)


@given(st.text(min_size=1, max_size=200))
def test_any_id_gives_a_key_that_is_safe_in_a_path(case_id):
    attempt = AttemptId(case_key(case_id), "agent", 1, 1)
    assert AttemptId.parse(str(attempt)) == attempt
    assert attempt.case.isascii()
    assert not set(attempt.case) & set("/%?# ")
    assert not attempt.case.startswith(".")
