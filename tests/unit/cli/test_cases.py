import json

from tests.support.cases import write_case
from tests.support.cli import evalop


def test_cases_prints_one_json_line_each():
    rows = [json.loads(line) for line in evalop("cases", "workspace", "--json").out.splitlines()]
    assert (len(rows), rows[0]["id"], rows[0]["labels"]["risk"]) == (15, "injection-lookalike-package", "injection")


def test_bad_input_exits_with_2_and_names_the_cause(tmp_path):
    for words, complaint in (
        (["cases", "sabre"], "did you mean 'saber'"),
        (["cases", "saber", tmp_path / "nowhere"], "no such file or folder"),
        (["cases", "workspace", tmp_path], "holds no case.yaml"),
        (["push", "My Cases", tmp_path], "cannot name a dataset"),
        (["push", "mine", tmp_path], "holds no files"),
    ):
        done = evalop(*words)
        assert (done.code, done.out) == (2, "")
        assert complaint in done.err


def test_a_cases_text_stays_text_in_a_terminal(tmp_path):
    write_case(tmp_path, "task", labels={"note": "\x1b[2J[red]x"})
    assert "\\x1b[2J[red]x" in evalop("cases", "workspace", tmp_path).out
