import hashlib
import shutil
import uuid
import zipfile

import pytest
from pydantic import ValidationError

from evalop.api.source import Source
from evalop.errors import CaseError
from evalop.inputs.packing import pack
from evalop.plugins.registry import load_cases
from evalop.sources import download
from evalop.sources.faults import BadSource, SourceUnreachable
from evalop.sources.fetching import fetch, within
from evalop_benchmarks.workspace import Workspace
from tests.support.cases import write_case
from tests.support.source_server import HUB_COMMIT, TOKEN, SourceServer, commit


@pytest.fixture
def server(tmp_path):
    for name in ("suite", "private"):
        write_case(tmp_path / "served" / name / "cases", "first")
        (tmp_path / "served" / name / "README.md").write_text("Cases.")
    with SourceServer(tmp_path / "served") as server:
        yield server


@pytest.fixture
def fetched(tmp_path):
    """Gives the ids of a source's cases, and what it resolved to."""

    def fetched(key=None, **fields):
        source, scratch = Source.model_validate(fields), tmp_path / uuid.uuid4().hex
        folder, revision = fetch(source, key, scratch / "a")
        return [case.id for case in load_cases(Workspace(), within(folder, source.path, scratch / "b"))], revision

    return fetched


def test_git_at_a_branch_a_tag_or_a_commit(server, fetched):
    old = commit(server.folder / "suite", "v1")
    write_case(server.folder / "suite/cases", "second")
    new, url = commit(server.folder / "suite"), f"{server.url}/suite"
    assert fetched(git={"url": url}, path="cases") == (["first", "second"], new)
    for revision in ("v1", old):
        assert fetched(git={"url": url, "revision": revision}, path="cases") == (["first"], old)
    with pytest.raises(BadSource, match="give a branch, a tag"):
        fetched(git={"url": url, "revision": "v2"})
    with pytest.raises(BadSource, match="did you mean 'cases'"):
        fetched(git={"url": url}, path="casse")


def test_a_link_in_a_repository_leads_nowhere_outside_it(server, fetched, tmp_path):
    (server.folder / "suite/out").symlink_to(write_case(tmp_path / "mine", "secret"))
    commit(server.folder / "suite")
    folder, _ = fetch(Source(git={"url": f"{server.url}/suite"}, path="README.md"), None, tmp_path / "beside")
    assert sorted(each.name for each in folder.iterdir()) == ["README.md", "cases"]
    with pytest.raises(BadSource, match="outside the source"):
        fetched(git={"url": f"{server.url}/suite"}, path="out")


def zipped(server, name):
    archive = shutil.make_archive(server.folder / name, "zip", server.folder, name)
    return {
        "url": f"{server.url}/{name}.zip",
        "sha256": hashlib.sha256((server.folder / archive).read_bytes()).hexdigest(),
    }


@pytest.mark.parametrize("kind", ["git", "url", "huggingFace"])
def test_a_private_source_needs_its_token_and_no_message_has_one(server, fetched, kind):
    source = {
        "url": lambda: zipped(server, "private"),
        "git": lambda: commit(server.folder / "private") and {"git": {"url": f"{server.url}/private"}},
        "huggingFace": lambda: {"huggingFace": {"dataset": "lab/private", "endpoint": server.url}},
    }[kind]()
    for key in (TOKEN, f"me:{TOKEN}")[: 1 if kind == "huggingFace" else 2]:
        assert fetched(key, path="cases", **source)[0] == ["first"]
    for key in (None, "wrong-token"):
        with pytest.raises(BadSource, match="credentialsSecretRef") as refusal:
            fetched(key, **source)
        assert "wrong-token" not in str(refusal.value)


def test_the_hub_gives_only_the_path_asked_for(server, fetched):
    source = {"dataset": "lab/suite", "endpoint": server.url}
    assert (fetched(huggingFace=source, path="cases"), "README.md" in server.served) == ((["first"], HUB_COMMIT), False)
    with pytest.raises(BadSource, match="lab/suite at v2 answered 404"):
        fetched(huggingFace=source | {"revision": "v2"})


def test_a_url_is_held_to_its_checksum_and_its_size(server, fetched, monkeypatch):
    source = zipped(server, "suite")
    for path in ("cases", "suite/cases"):
        assert fetched(**source, path=path) == (["first"], source["sha256"])
    with pytest.raises(BadSource, match=f"has the sha256 {source['sha256']}"):
        fetched(**source | {"sha256": "0" * 64})
    monkeypatch.setattr(download, "MAX_DATASET_BYTES", 100)
    with pytest.raises(BadSource, match="Split it"):
        fetched(**source)


def test_a_token_follows_no_redirect(server, fetched):
    commit(server.folder / "suite")
    with SourceServer(server.folder) as other:
        server.answers["/moved.zip"] = 302, b"", {"Location": f"{other.url}/suite.zip"}
        server.answers["/moved/info/refs"] = (
            302,
            b"",
            {"Location": f"{other.url}/suite/info/refs?service=git-upload-pack"},
        )
        assert fetched(TOKEN, **zipped(server, "suite") | {"url": f"{server.url}/moved.zip"}, path="cases")[0] == [
            "first"
        ]
        assert fetched(git={"url": f"{server.url}/moved"}, path="cases")[0] == ["first"]
        with pytest.raises(BadSource, match="302"):
            fetched(TOKEN, git={"url": f"{server.url}/moved"})
    assert set(other.logins) == {None}


def test_an_outage_is_not_the_users_fault(server, fetched):
    server.answers |= dict.fromkeys(("/a", "/a/info/refs", "/api/datasets/lab/a/revision/main"), (503,))
    url = f"{server.url}/a"
    for source in (
        {"url": url, "sha256": "0" * 64},
        {"git": {"url": url}},
        {"huggingFace": {"dataset": "lab/a", "endpoint": server.url}},
    ):
        with pytest.raises(SourceUnreachable, match="503"):
            fetched(**source)


@pytest.mark.parametrize(
    "git",
    [
        {"url": "file:///etc"},
        {"url": "https://me:x@a.example/r"},
        {"url": "https://a.example", "revision": "--upload-pack=x"},
    ],
)
def test_a_git_source_is_an_address_and_a_revision_and_nothing_else(git):
    with pytest.raises(ValidationError, match="pattern"):
        Source(git=git)


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar", "windows", "macos"])
def test_an_archive_gives_the_cases_of_its_folder(tmp_path, form):
    suite = write_case(tmp_path / "My suite", "first", {"résumé.sh": "echo"}).parent
    if form in ("windows", "macos"):
        with zipfile.ZipFile(archive := tmp_path / "cases.ZIP", "w") as made:
            for path in filter(lambda each: each.is_file(), suite.rglob("*")):
                name = str(path.relative_to(tmp_path if form == "macos" else suite))
                made.writestr(name.replace("/", "\\") if form == "windows" else name, path.read_bytes())
                made.writestr(f"__MACOSX/._{path.name}", b"\0")
    else:
        archive = tmp_path / shutil.make_archive(tmp_path / "cases", form, tmp_path, suite.name)
    (expected,), (found,) = load_cases(Workspace(), suite), load_cases(Workspace(), archive)
    assert (found.id, found.task_digest, pack(archive)[1]) == (expected.id, expected.task_digest, 1)


def test_a_damaged_or_escaping_archive_is_named(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"PK\3\4 cut off")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as made:
        made.writestr("..\\out", "")
    for name, message in (
        ("a.zip", "a.zip cannot be unpacked"),
        ("b.zip", "in b.zip is not a plain file or folder inside it"),
    ):
        with pytest.raises(CaseError, match=message):
            load_cases(Workspace(), tmp_path / name)
