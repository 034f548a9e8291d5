import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import classify
from classify.cli import main
from classify.report import write_model_report
from equipoise.errors import UserError
from equipoise.task import Task
from tests.compare.conftest import TASK, augmented, papers, predictions

MARKUP = '"><img src=x onerror=alert(1)></title></style><script>alert(1)</script> {{ 7*7 }} 5 µg'


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def section(page, title):
    return page.find("h3", string=title).parent


def table_of(element):
    return [[cell.text.strip() for cell in row.select("th, td")] for row in element.select("tr")]


def test_each_part_shows_the_models_own_figures(tmp_path):
    gold = ["none"] * 6 + ["common"] * 4 + ["rare"] * 2
    predicted = ["none"] * 6 + ["common"] * 3 + ["none", "common", "rare"]
    rows = predictions(gold, predicted)
    rows.loc[10, "p_common"] = 0.99
    rows["expert_votes"], rows["expert_wide"], rows[2024] = 3, "the user's own", "a year"
    experts = pd.DataFrame({"wide": [0.9] * 11 + [0.2], "narrow": [0.1] * 11 + [0.8]})
    path = tmp_path / "report.html"
    write_model_report(path, rows=rows, predictions=rows, task=TASK, name="m", experts=experts)

    page = read(path)
    assert page.select_one(".answer").text == "Macro-F1 78.0"
    assert table_of(section(page, "What is taken for what"))[1:] == [
        ["none 6", "100%", "", ""],
        ["common 4", "25%", "75%", ""],
        ["rare 2", "", "50%", "50%"],
    ]
    assert table_of(section(page, "Which expert takes which class"))[1:] == [
        ["common 4", "100%", ""],
        ["rare 2", "50%", "50%"],
    ]
    mistakes = [" ".join(item.text.split()) for item in page.select(".mistakes li")]
    assert mistakes == [
        "Sentence 10. Labelled rare, predicted common, 99% sure · paper 10",
        "Sentence 9. Labelled common, predicted none, 80% sure · paper 9",
    ]
    assert len(page.select(".calibration circle")) == 2
    assert len(page.select(".map circle")) == 12


def test_a_single_row_with_no_answer_still_gets_a_report(tmp_path):
    rows = predictions(["rare"], [""])
    write_model_report(tmp_path / "r.html", rows=rows, predictions=rows, task=TASK, name="m")
    text = read(tmp_path / "r.html").text
    assert "no answer" in text and "undefined" in text


def test_with_no_embedding_model_only_the_map_is_missing(tmp_path, monkeypatch, capsys):
    def offline(texts):
        raise UserError("Cannot load the model.")

    monkeypatch.setattr("classify.report.atlas.embed", offline)
    rows = predictions(["rare"] * 12, ["rare"] * 12)
    write_model_report(tmp_path / "r.html", rows=rows, predictions=rows, task=TASK, name="m")
    page = read(tmp_path / "r.html")
    assert page.select(".answer") and not page.select(".map")
    assert "no map of sentences" in capsys.readouterr().err


def test_users_text_stays_text(tmp_path):
    label = "<b>rare</b> & co"
    task = Task(labels=["none", label])
    texts = [f"{MARKUP} {number}" for number in range(12)]
    rows = predictions([label] * 12, ["none"] * 12, task, text=texts, doc=MARKUP)
    path, experts = tmp_path / "report.html", pd.DataFrame({MARKUP: [1] * 12})
    write_model_report(path, rows=rows, predictions=rows, task=task, name=MARKUP, experts=experts)

    page = read(path)
    assert not page.select("script, img, link, [src], [onerror]")
    assert all(link["href"].startswith("#") for link in page.select("[href]"))
    assert MARKUP in page.h1.text and texts[0] in page.select_one(".mistakes").text
    assert label in page.select_one(".heat").text


def test_evaluate_writes_the_report_of_one_model(run, tiny_encoder, tmp_path):
    table, model, report = tmp_path / "data.csv", tmp_path / "model", tmp_path / "report.html"
    augmented(papers()).write(table)
    trained = classify.train(table, model, negative="none", encoder=tiny_encoder, epochs=1)
    assert run(main, "evaluate", model, table, "--report", report).exit_code == 0

    page = read(report)
    expected = 100 * trained.scores["test"].macro_f1
    assert page.select_one(".answer").text == f"Macro-F1 {expected:.1f}"
    assert ["rare", "", "10", "+16", "26", "1"] in table_of(page)
    assert len(page.select(".map .synthetic")) == 16


@pytest.mark.real
def test_in_a_browser_it_fetches_nothing_fits_a_phone_and_switches_models(tiny_encoder, tmp_path):
    from playwright.sync_api import sync_playwright

    usual = {"negative": "none", "encoder": tiny_encoder, "epochs": 1, "seeds": 1, "folds": False}
    report = classify.compare(augmented(papers()).to_frame(), tmp_path, **usual).report
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(report.as_uri())
        assert events == [report.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator(".answer").bounding_box()["y"] < 400
        for variant in ("repeated", "real"):
            page.locator(".tabs > label", has_text=variant).click()
            assert page.locator(".calibration:visible").get_attribute("class").endswith(variant)
