"""The generated parts of the manual agree with the programs."""

import re

import pytest

import metric_reference
import reference


@pytest.mark.parametrize("page", reference.PARTS)
def test_the_page_is_up_to_date(page):
    assert (reference.FOLDER / page).read_text() == reference.renewed(page), (
        "run tests/e2e/support/reference.py")


def test_the_metrics_found_in_the_source_are_those_served(serve):
    page = serve("demo", "--process-metrics", 5).settled()
    served = {name: (kind, text) for name, text, kind in
              re.findall(r"^# HELP (warpgauge_\w+) (.*)\n# TYPE \1 (\w+)", page.text, re.M)}
    found = metric_reference.all_metrics()
    assert "warpgauge_build_info" in served
    assert served == {name: found.get(name) for name in served}


def test_the_labels_of_every_metric_are_described():
    written = (reference.FOLDER / "metrics.md").read_text().partition("<!-- end -->")[2]
    described = re.findall(r"^\| `(warpgauge_\w+)` \|", written, re.M)
    assert sorted(described) == sorted(metric_reference.all_metrics())
