import resource
from pathlib import Path

import pandas as pd
import pytest

from equipoise.errors import UserError
from equipoise.files import check_output, read_text, replacing, replacing_folder
from equipoise.formats import write_frame
from equipoise.templates import render


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "out.csv").touch(mode=0o600)
    with replacing(tmp_path / "out.csv") as draft:
        draft.write_text("new")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_only_our_own_folder_is_replaced(tmp_path):
    for content in ("first", "second"):
        with replacing_folder(tmp_path / "model", "marker") as draft:
            (draft / "marker").write_text(content)
    assert (tmp_path / "model" / "marker").read_text() == "second"
    with pytest.raises(UserError, match="did not write"), replacing_folder(tmp_path, "marker"):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["model"]


def test_an_output_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(UserError, match="not a folder that you may write in"):
        check_output(tmp_path / "file" / "out.csv")


def test_text_stays_text_in_a_template_and_a_slip_is_named(tmp_path):
    (tmp_path / "own.jinja").write_text("Like: {{ seed }}")
    assert render(tmp_path / "own.jinja", seed="{{ 1 + 1 }} <b>") == "Like: {{ 1 + 1 }} <b>"
    with pytest.raises(UserError, match=r"'seed' is undefined.*can use label"):
        render(tmp_path / "own.jinja", label="a")


def write_folder(path, **files):
    with replacing_folder(path, "marker") as draft:
        for name, text in {"marker": "", **files}.items():
            (draft / name).write_text(text)


def test_a_rewritten_folder_loses_our_old_files_and_keeps_the_users(tmp_path):
    write_folder(tmp_path / "model", weights="old", context="old")
    (tmp_path / "model" / "notes").write_text("mine")
    for _ in range(2):
        write_folder(tmp_path / "model", weights="new")
    found = {file.name: file.read_text() for file in (tmp_path / "model").glob("[!.]*")}
    assert found == {"marker": "", "weights": "new", "notes": "mine"}
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]


def test_ctrl_c_between_the_two_renames_puts_the_old_folder_back(tmp_path, monkeypatch):
    write_folder(tmp_path / "model", weights="old")
    rename = Path.rename

    def interrupted(source, target):
        if (source / "weights").read_text() == "new":
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path / "model", weights="new")
    assert (tmp_path / "model" / "weights").read_text() == "old"
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.json", "a.parquet", "a.xlsx"])
def test_a_disk_without_room_is_named_and_the_old_file_stays(tmp_path, sample, name):
    rows = pd.read_csv(sample)
    write_frame(rows[:1], tmp_path / name)
    before, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(UserError, match=f"Cannot write .*{name}: File too large"):
            write_frame(rows, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_workbook_of_several_sheets_is_never_replaced(tmp_path):
    rows, path = pd.DataFrame({"text": ["One."]}), tmp_path / "book.xlsx"
    for _ in range(2):
        write_frame(rows, path)
    with pd.ExcelWriter(path) as book:
        for name in ("data", "notes"):
            rows.to_excel(book, sheet_name=name)
    before = path.read_bytes()
    with pytest.raises(UserError, match="'data', 'notes', which would be lost"):
        write_frame(rows, path)
    assert path.read_bytes() == before


def test_a_stop_after_the_swap_leaves_the_users_files_in_sight(tmp_path, monkeypatch):
    write_folder(tmp_path / "model", weights="old")
    (tmp_path / "model" / "notes").write_text("mine")
    monkeypatch.setattr("equipoise.files._retire", lambda old, target: None)
    write_folder(tmp_path / "model", weights="new")
    assert [file.read_text() for file in tmp_path.glob("model*/notes")] == ["mine"]


def test_a_copy_without_its_hidden_list_loses_none_of_the_users_files(tmp_path, capsys):
    write_folder(tmp_path / "model", weights="old")
    (tmp_path / "model" / ".contents").unlink()
    (tmp_path / "model" / "notes").write_text("mine")
    write_folder(tmp_path / "model", weights="new")
    (kept,) = tmp_path.glob("model*/notes")
    assert kept.read_text() == "mine"
    assert str(kept.parent) in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"])
def test_a_text_file_is_read_in_the_encodings_of_a_table(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("“Naïve” 5 µg\r\n".encode(encoding))
    assert read_text(tmp_path / "a.txt") == "“Naïve” 5 µg\r\n"


def test_any_other_encoding_is_refused_and_never_guessed(tmp_path):
    (tmp_path / "a.txt").write_bytes("苔は水を含む。".encode("shift-jis"))
    with pytest.raises(UserError, match="Save it in UTF-8"):
        read_text(tmp_path / "a.txt")
