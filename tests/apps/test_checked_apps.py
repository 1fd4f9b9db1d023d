"""Each of these apps checks its own answer against one that it works out without gridquorum."""

import shutil

import pytest
from matplotlib.image import imread
from whole_runs import BIN, CHECKOUT


def run_app(site, name, *command):
    shutil.copytree(CHECKOUT / "apps" / name, site.folder, dirs_exist_ok=True)
    ending = site.finish(site.start(*command, program=BIN["openmpi"] / "python"))
    assert ending.code == 0, ending.stderr
    return ending.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sort", "200,000 records are in order, without the nodes [2]"),
        ("wordcount", "all 2,999 counts are right"),
        ("median", "shuffle load: 0.2167, optimum: 13/60"),
        ("adaptive", "the adaptive scheme takes"),
        ("recombination", "1000 intervals: a mean error of"),
    ],
)
def test_the_app_gets_its_answer(site, name, words):
    assert words in run_app(site, name, "main.py")


def test_figure_1_has_a_measured_load_on_its_curve(site):
    # By Theorem 1, 7/10 (3 + 18/2 + 15/3) / 36.
    assert "measured 0.330556, optimum 119/360" in run_app(site, "tradeoff", "figure1.py", "8:3")
    assert imread(site.folder / "figure1.png").std() > 0
