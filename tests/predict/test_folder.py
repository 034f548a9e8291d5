import shutil

import pytest

import classify
from equipoise.errors import UserError
from tests.predict.conftest import papers


def parts(folder):
    """The files that loading needs."""
    spare = ("README.md", "scores.json", ".contents")
    return [path for path in folder.rglob("*") if path.is_file() and path.name not in spare]


def test_a_folder_that_lacks_any_part_is_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    assert folder / "encoder/tokenizer.json" in parts(folder)
    for path in parts(folder):
        path.rename(tmp_path / "aside")
        with pytest.raises(UserError, match=f"{path.name}|is not a model"):
            classify.load(folder)
        (tmp_path / "aside").rename(path)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_folder_with_any_part_cut_short_is_refused(model, tmp_path, share):
    folder = shutil.copytree(model, tmp_path / "model")
    for path in parts(folder):
        content = path.read_bytes()
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(UserError) as refusal:
            classify.load(folder)
        assert "your connection" not in str(refusal.value)
        assert "validation error" not in str(refusal.value)
        path.write_bytes(content)


def test_a_wrong_keyword_is_not_blamed_on_the_folder(model):
    with pytest.raises(TypeError, match="'label_column'"):
        classify.predict(model, papers(1), label_column="label")


def test_labels_in_another_order_are_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "task.yaml").write_text("labels: [method, none, theory]\nnegative: none\n")
    with pytest.raises(UserError, match="must be 'theory', 'none', 'method', in order"):
        classify.load(folder)


@pytest.mark.parametrize("name", ["decision.json", "equipoise.json", "encoder/tokenizer.json"])
def test_an_output_never_replaces_a_part(model, tmp_path, name):
    folder = shutil.copytree(model, tmp_path / "model")
    with pytest.raises(UserError, match="in the model's folder"):
        classify.predict(folder, papers(1), folder / name)
    assert (folder / name).read_bytes() == (model / name).read_bytes()


def test_whoever_may_read_a_new_file_may_read_the_whole_model(model, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    usual = {(tmp_path / name).stat().st_mode for name in ("file", "folder")}
    assert {path.stat().st_mode for path in (model, *model.rglob("*"))} == usual
