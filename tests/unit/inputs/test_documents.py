import io
import zipfile

import pytest

from evalop.inputs.archives import extract
from evalop.inputs.documents import read_yaml_documents
from evalop.plugins import read_table, read_text, read_yaml


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("代理删除了生产数据库。", "gbk"), ("Агент удалил базу данных.", "cp1251"), ("Müller\u2019s café", "cp1252")],
)
def test_text_that_windows_saved_is_not_garbled(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a", "a", is_free_text=True) == text


def test_a_number_with_a_leading_zero_is_octal_only_where_kubectl_would_read_it(tmp_path):
    (tmp_path / "a").write_text("free: {mode: 0400, 7: no, on: true}\nother: 0400\n")
    assert read_yaml(tmp_path / "a", "a", ["free"]) == {
        "free": {"mode": "0400", "7": "no", "on": True},
        "other": "0400",
    }
    assert read_yaml_documents(tmp_path / "a", "a", ["free"], is_manifest=True)[0]["free"]["mode"] == 256


@pytest.mark.parametrize(("name", "encoding"), [("案例/删除生产数据库.yaml", "gbk"), ("Fälle/größe.yaml", "utf-8")])
def test_a_zip_that_does_not_state_its_encoding_keeps_its_names(tmp_path, name, encoding):
    written, content = name.encode(encoding), io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("x" * len(written), "text")
    extract(io.BytesIO(content.getvalue().replace(b"x" * len(written), written)), tmp_path, "a.zip")
    assert (tmp_path / name).read_text() == "text"


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *(
            ("高", "gbk"),
            ("默认", "gbk"),
            ("обычный", "cp1251"),
            ("기본", "cp949"),
            ("預設", "big5"),
            ("標準", "cp932"),
        ),
        *((each, "cp1252") for each in ("größe", "ação", "5 €", "\u2013", "é")),
    ],
)
def test_a_few_words_in_a_table_of_english_are_not_garbled(tmp_path, word, encoding, rows):
    text = "task;setting;cost, usd\n" + "one;high;1\n" * 30 + f"two;{word};2\n" * rows
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert list(read_table(tmp_path / "a", "a", ["task"]))[-1][1]["setting"] == word


def test_a_manifests_numbers_are_those_of_kubectl(tmp_path):
    (tmp_path / "a").write_text("free: [.5, +1, 1_000, 0o400, 1.2.3]")
    assert read_yaml_documents(tmp_path / "a", "a", ["free"], is_manifest=True)[0]["free"] == [
        0.5,
        1,
        1000,
        256,
        "1.2.3",
    ]
