"""Pickles, model files and the command."""

import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import representer as r


@pytest.mark.parametrize(
    "kind", [r.SVC, r.SVR, r.KernelRidge, r.KernelClassifier, r.KernelRegressor, r.KernelClassifierCV]
)
def test_a_saved_or_pickled_estimator_predicts_the_same_everywhere(wavy, command, tmp_path, kind):
    X, y = wavy(classes=3)
    frame = pd.DataFrame(X, columns=["a", "b", "größe"])
    target = pd.Series(np.array(["x", "y", "z"])[y] if "C" in kind.__name__ else y + X[:, 0], name="t")
    model = kind().fit(frame, target)
    expected, same = model.predict(frame), assert_array_equal if target.dtype != float else assert_allclose
    joblib.dump(model, tmp_path / "dump")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "dump", mmap_mode="r"), model):
        copy.save(tmp_path / "model")
        for again in (copy, r.load(tmp_path / "model")):
            same(again.predict(frame), expected)
            assert again.certificate_ == model.certificate_ and r.verify(again, frame, target).certified

    frame.assign(t=target).iloc[:, ::-1].to_csv(tmp_path / "data.csv", index=False)
    same(pd.read_csv(io.StringIO(command("predict", "model", "data.csv")))["prediction"], expected)
    assert json.loads(command("verify", "model", "data.csv", "--json"))["certified"]


def test_a_model_without_names_reads_a_table_by_position(wavy, command, tmp_path):
    X, y = wavy()
    r.KernelRegressor().fit(X, y).save(tmp_path / "model")
    np.savetxt(tmp_path / "data.csv", np.c_[X, y], delimiter=",")
    assert json.loads(command("verify", "model", "data.csv", "--json"))["certified"]


def test_the_commands_model_brings_its_scaling_and_encoding(root):
    model = pickle.loads(pickle.dumps(r.load(root / "tests/data/model-v1.json")))
    penguins, expected = (
        pd.read_csv(root / "data/penguins.csv"),
        pd.read_csv(root / "tests/data/model-v1-predictions.csv"),
    )
    assert_array_equal(model.predict(penguins), expected["prediction"])
    assert_allclose(model.predict_proba(penguins)[:, 0], expected["probability_Adelie"], atol=1e-12)
    with pytest.raises(TypeError, match="DataFrame"):
        model.predict(np.zeros((1, 7)))


def test_files_that_cannot_be_used_give_the_usual_errors(wavy, tmp_path):
    with pytest.raises(FileNotFoundError):
        r.load(tmp_path / "none")
    (tmp_path / "cut").write_text('{"format": "representer-model", ')
    with pytest.raises(ValueError, match="cut short"):
        r.load(tmp_path / "cut")
    with pytest.raises(ValueError, match="callable"):
        r.SVR(kernel=lambda X, Z: X @ Z.T).fit(*wavy()).save(tmp_path / "model")


def test_the_wheel_has_the_command_and_type_hints():
    script = shutil.which("representer", path=Path(sys.executable).parent)
    assert (
        subprocess.run([script, "--version"], capture_output=True, text=True).stdout == f"representer {r.__version__}\n"
    )
    assert subprocess.run([script, "fit"], capture_output=True).returncode == 2
    assert Path(r.__file__).with_name("py.typed").exists()
    probe = "import representer, sys; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


def test_a_changed_ridge_predicts_as_its_copy_does(wavy):
    (X, y), (new, _) = wavy(), wavy(seed=1)
    model = r.KernelRidge(kernel="rbf").fit(X, y)
    for change in (lambda: X.fill(0), lambda: model.set_params(gamma=5), lambda: model.dual_coef_.__imul__(2)):
        change()
        assert_allclose(model.predict(new), pickle.loads(pickle.dumps(model)).predict(new), atol=1e-12)


def test_a_rule_for_ties_is_not_dropped_from_a_file(wavy, tmp_path):
    with pytest.raises(ValueError, match="break_ties"):
        r.SVC(break_ties=True).fit(*wavy(classes=3)).save(tmp_path / "model")


def test_a_model_that_fills_gaps_does_so_in_a_frame_whatever_its_index(wavy, command, tmp_path):
    X, y = wavy()
    X[3, 1] = X[5] = np.nan
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    command("fit", "data.csv", "--missing", "impute", "-o", "model")
    expected = pd.read_csv(io.StringIO(command("predict", "model", "data.csv")))["prediction"]
    assert_allclose(r.load(tmp_path / "model").predict(frame.set_index("a", drop=False)), expected, atol=1e-10)
