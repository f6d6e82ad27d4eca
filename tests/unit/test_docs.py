import re

from evalop import plugins
from evalop.cli import kit
from tests.support.samples import REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").rglob("*.md"))]


def test_every_test_that_the_docs_name_exists():
    defined = {
        name
        for path in (REPOSITORY / "tests").rglob("*.py")
        for name in re.findall(r"def (test_\w+)", path.read_text())
    }
    named = {name for page in PAGES for name in re.findall(r"`(test_\w+)`", page.read_text())}
    assert named
    assert named - defined == set()


def test_every_link_within_the_repository_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_the_page_on_plug_ins_names_all_of_the_public_api():
    page = (REPOSITORY / "docs/how-to/write-a-plugin.md").read_text()
    methods = [name for each in (plugins.Benchmark, plugins.Environment) for name in vars(each) if name[0] != "_"]
    assert [name for name in (*plugins.__all__, *kit.__all__, *methods) if not re.search(rf"`{name}\b", page)] == []


def test_every_reason_of_a_condition_is_one_that_the_operator_gives():
    source = "".join(path.read_text() for path in (REPOSITORY / "operator").rglob("*.py"))
    rows = re.findall(
        r"^\| `(?:Stalled|Failed)` \|(.*?)\|", (REPOSITORY / "docs/reference/resources.md").read_text(), re.M
    )
    reasons = {reason for row in rows for reason in re.findall(r"`(\w+)`", row)}
    assert "GatewayUnreachable" in reasons
    assert [each for each in reasons if f'"{each}"' not in source] == []
