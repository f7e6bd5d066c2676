"""Runs what the README and the docs show. The README's Rust is a doc test of the crate."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The others build, install or time the project, which `.ci/run` does in its own way.
RUNNABLE = ("representer ", "svm-")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("cargo run --release --", "representer").splitlines()
    return [line for line in lines if line.startswith(RUNNABLE)]


@pytest.fixture
def folder(tmp_path):
    """Has the sample data, and the LIBSVM files that the docs take as given."""
    (tmp_path / "data").symlink_to(ROOT / "data")
    table = pd.read_csv(ROOT / "data/concrete.csv")
    table = ((table - table.mean()) / table.std()).to_numpy()
    for name, rows in {"train.svm": table[::2], "test.svm": table[1::2]}.items():
        dump_svmlight_file(rows[:, :-1], rows[:, -1], str(tmp_path / name), zero_based=False)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in commands(page):
        found = subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
        assert found.returncode == int("# status 1" in line), f"{line}\n{found.stdout}{found.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem)
def test_the_python_runs(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")))
    subprocess.run([sys.executable, "page.py"], cwd=folder, check=True)


@pytest.mark.parametrize("example", sorted(ROOT.glob("python/examples/*.py")), ids=lambda path: path.stem)
def test_each_example_runs(example, tmp_path):
    assert subprocess.check_output([sys.executable, example], cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor
