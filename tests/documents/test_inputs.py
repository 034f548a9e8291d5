import pandas as pd
import pytest

from equipoise.documents import read_inputs
from equipoise.errors import UserError
from equipoise.formats import streams
from equipoise.table import read_table
from tests.documents.conftest import cells


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(streams, "FRAME_ROWS", 2)


def test_a_lone_table_is_read_as_every_other_command_reads_it(write):
    rows = "".join(f"Line {n}.;other;{n % 2};{n}.0;x\n\n" for n in range(5))
    path = write("a.csv", f"Notes\nBody;text;Doc;Position;Kind\n{rows}")
    names = {"text_column": "body", "label_column": "Kind"}
    ours, theirs = read_inputs(path, **names).table, read_table(path, **names)
    pd.testing.assert_frame_equal(ours.rows, theirs.rows)
    pd.testing.assert_frame_equal(ours.original, theirs.original)
    assert (ours.headers, ours.path, ours.numbers) == (theirs.headers, path, theirs.numbers)


@pytest.mark.parametrize(
    "last", ["a,p,9,Five.", "e,p,1,Five.", "e;f,p,9,Five.", "e,p,late,Five."], ids=str
)
def test_a_fault_across_parts_gets_the_same_message(last, write):
    rows = "a,p,1,One.\nb,p,2,Two.\nc,p,2,Two.\n,q,1,Four.\n"
    path = write("a.csv", f"id,doc,position,text\n{rows}{last}\n")
    with pytest.raises(UserError, match="row 6") as whole:
        read_table(path)
    found = read_inputs([path, write("b.txt", "Moss holds water.")])
    assert cells(found, "text") == ["Moss holds water."] and "id" not in found.table.original
    assert str(whole.value) == f"{path}, {found.skipped[0].reason}."


@pytest.mark.parametrize("header", ["Label\tSentence", "Kind\tText", 'Notes\r\n"label"\t"text"'])
def test_a_table_that_excel_saved_as_text_is_no_paper(header, read):
    found = read("a.txt", f"{header}\r\nx\tMoss is wet.\r\n".encode("utf-16"))
    assert cells(found, "doc", "text") == [["", "Moss is wet."]]


def test_prose_that_lists_column_names_is_no_table(read):
    found = read("a.txt", "Title, abstract, text, label and id were read.")
    assert cells(found, "doc") == ["a.txt"]


def test_tables_that_reuse_names_are_told_apart(write, tmp_path):
    write("a.csv", "id,doc,position,text\n1,p,0,One.\n2,q,0,Two.\n")
    write("b.csv", "id,doc,position,Sentence,note\n1,p,0,Other.,x\n3,p,1,Next.,y\n4,q,1,On.,z\n")
    assert cells(read_inputs(tmp_path), "id", "doc", "text", "file") == [
        ["1", "p", "One.", "a.csv"],
        ["2", "q", "Two.", "a.csv"],
        ["1 (b.csv)", "p (b.csv)", "Other.", "b.csv"],
        ["3", "p (b.csv)", "Next.", "b.csv"],
        ["4", "q", "On.", "b.csv"],
    ]


def test_a_folder_is_read_in_order_without_clutter(write, tmp_path):
    for name in ("b/paper.txt", "a/paper.txt", "c.md", ".hidden.txt", "~$lock.xlsx", "x.aside.csv"):
        write(name, "Moss holds water.")
    write("earlier.csv", "doc,position,text\nc.md,0,Moss holds water.\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    found = read_inputs([tmp_path, tmp_path / "c.md"])
    assert cells(found, "doc") == ["c.md", "a/paper.txt", "b/paper.txt"]
    assert [entry.source.rpartition("/")[2] for entry in found.skipped] == [
        "gone.txt",
        "earlier.csv",
    ]
    assert str(found) == "3 sentences from 3 papers; 2 skipped"


def test_an_output_in_an_input_folder_may_replace_only_an_earlier_output(write):
    export = write("scopus.csv", "Title,Abstract\nMoss,Moss holds water. It dries slowly.\n")
    write("b.txt", "Lichen grows on rock.")
    with pytest.raises(UserError, match=r"scopus\.csv is an input, and would be lost"):
        read_inputs(export.parent, outputs=[export])
    output = export.with_name("sentences.csv")
    for _ in range(2):
        found = read_inputs(export.parent, outputs=[output])
        found.table.write(output)
        assert (found.sentences, found.skipped) == (3, [])


def test_an_output_may_replace_a_named_input_only_if_that_keeps_its_rows(write):
    table = write("a.csv", "text\nMoss holds water.\n")
    export = write("scopus.csv", "Title,Abstract\nMoss,Moss holds water. It dries slowly.\n")
    assert read_inputs(table, outputs=[table]).table.path == table
    for inputs in ([export], [table, export]):
        with pytest.raises(UserError, match="is an input, and would be lost"):
            read_inputs(inputs, outputs=inputs[:1])
