import pytest

from annotate.deciding.agreement import cohen_kappa, krippendorff_alpha, wilson_interval


def test_alpha_on_krippendorffs_example_with_missing_answers():
    """Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: 4 observers, 12 units."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[answer for answer in unit if answer != "."] for unit in zip(*observers, strict=True)]
    assert krippendorff_alpha(units) == pytest.approx(0.743, abs=5e-4)


@pytest.mark.parametrize(("counts", "kappa"), [((20, 5, 10, 15), 0.4), ((45, 15, 25, 15), 0.1304)])
def test_kappa_on_the_examples_of_its_wikipedia_article(counts, kappa):
    cells = zip(["yy", "yn", "ny", "nn"], counts, strict=True)
    pairs = [tuple(pair) for pair, count in cells for _ in range(count)]
    assert cohen_kappa(pairs) == pytest.approx(kappa, abs=5e-5)


def test_agreement_is_undefined_where_only_one_answer_is_ever_given():
    assert krippendorff_alpha([["a", "a"], ["b"]]) is None
    assert cohen_kappa([("a", "a")]) is None


@pytest.mark.parametrize(
    ("hits", "size", "interval"), [(0, 10, (0, 0.2775)), (2, 4, (0.15, 0.85)), (9, 9, (0.7009, 1))]
)
def test_the_interval_is_wilsons(hits, size, interval):
    assert wilson_interval(hits, size) == pytest.approx(interval, abs=1e-4)
