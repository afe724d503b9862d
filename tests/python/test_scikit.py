"""scikit-learn's classifiers as families."""

import threading
import zipfile
from contextvars import copy_context

import numpy as np
import onnx
import pytest
from sklearn import discriminant_analysis, ensemble, multiclass, neural_network, svm, tree
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import imgsweep
from imgsweep.classifiers import family
from imgsweep.classifiers.base import UNSAVED
from imgsweep.classifiers.scikit import listed
from imgsweep.errors import InputError
from imgsweep.pipeline.model_file import save
from imgsweep.pipeline.rows import Classifier
from imgsweep.spec import model_params, parse_models
from imgsweep.threads import CORES
from imgsweep_orchestrator.cli import run as command
from imgsweep_tasks.execute import execute
from imgsweep_tasks.store import open_store
from imgsweep_tasks.workspace import Workspace
from tests.inline import ran, winner
from tests.support import read_csv

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

KINDS = {
    "RandomForestClassifier n_estimators=10": ensemble.RandomForestClassifier(10, random_state=0),
    "SVC C=0.3": svm.SVC(C=0.3),
    "LinearDiscriminantAnalysis solver=lsqr shrinkage=0.5": discriminant_analysis.LinearDiscriminantAnalysis(
        "lsqr", 0.5
    ),
    "MLPClassifier hidden_layer_sizes=16x8 max_iter=40": neural_network.MLPClassifier(
        (16, 8), max_iter=40, random_state=0
    ),
    "OneVsRestClassifier estimator=sklearn.SVC": multiclass.OneVsRestClassifier(svm.SVC()),
}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("spec", KINDS)
def test_answers_are_scikit_learns_on_our_folds_and_once_saved(run, digits, monkeypatch, spec, classes):
    images, labels = digits[0], np.unique(digits[1], return_inverse=True)[1] % classes
    experiments, set_up = [], command.set_up
    monkeypatch.setattr(command, "set_up", lambda *args: experiments.append(set_up(*args)) or experiments[0])
    results = run((images, labels), "pixels", f"sklearn.{spec}", test_size=0.4, folds=3)
    split, x = experiments[0].split, images.reshape(len(images), -1).astype(np.float32)
    ours = np.array([int(row["predicted"]) for row in read_csv(f"{results['folder']}/predictions.csv")])
    held_out = cross_val_predict(KINDS[spec], x[split.train], labels[split.train], cv=PredefinedSplit(split.fold))
    np.testing.assert_array_equal(ours[split.train], held_out)
    expected = KINDS[spec].fit(x[split.train], labels[split.train]).predict(x)
    np.testing.assert_array_equal(ours[split.test], expected[split.test])
    assert imgsweep.load(results["folder"]).predict(images, always_answer=True) == list(map(str, expected))
    members = zipfile.ZipFile(f"{results['folder']}/model.imgsweep").namelist()
    assert all(name.endswith((".npy", ".json")) for name in members)


@pytest.mark.parametrize("classes", [2, 3])
def test_each_listed_classifier_is_saved_or_known_beforehand_not_to_be(classes):
    rng = np.random.default_rng(0)
    y = np.arange(60) % classes
    x = np.float32(np.abs(rng.normal(size=(60, 4)) + 2 * np.eye(4)[y]))
    wraps = {"estimator": "sklearn.LogisticRegression", "estimators": "sklearn.GaussianNB+sklearn.LogisticRegression"}
    small = {"n_estimators": 5, "max_iter": 20, "radius": 9}
    unfit = ("Chain", "MultiOutput", *(["Threshold"] if classes > 2 else []))  # they need other labels than these
    for name in (name for name in listed() if not any(part in name for part in unfit)):
        code = family(name)
        params = {key: value for key, value in (wraps | small).items() if key in code.PARAMS}
        if name == "sklearn.AdaBoostClassifier":
            del params["estimator"]
        state = code.learn(x, y, params)
        assert (UNSAVED in state) == bool(code.obstacle(params)), name
        expected = code.estimator(params).fit(x, y).predict(x)
        np.testing.assert_array_equal(code.score(state, params, x).argmax(axis=1), expected, name)


def test_one_that_cannot_be_saved_is_named_first_and_still_ranked(run, digits, capsys, tmp_path):
    results = run(digits, "pixels", ["sklearn.NearestCentroid", "sklearn.DummyClassifier"], folds=2, quiet=False)
    assert capsys.readouterr().err.startswith("sklearn.NearestCentroid will be ranked, but cannot be saved")
    assert winner(results)["test"]["accuracy"] > 0.7
    assert not (tmp_path / "out" / "model.imgsweep").exists()
    with pytest.raises(InputError, match="cannot convert NearestCentroid"):
        results.model  # noqa: B018


def test_a_guest_does_not_join_the_search(run, digits, tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text(
        '[[grid]]\nfeatures = ["pixels"]\nmodels = ["sklearn.SVC C=1,3"]\n[[grid]]\nfeatures = ["pixels"]'
    )
    results = run(digits, config=config, folds=2)
    assert [trial["model"] for trial in results["trials"] if "." in trial["model"]["name"]] == [
        {"name": "sklearn.SVC", "C": 1},
        {"name": "sklearn.SVC", "C": 3},
    ]
    assert len(ran(results)) > 10


def test_values_reach_the_estimator_as_python_would_write_them():
    spec = parse_models("SKLEARN.randomforestclassifier max_features=1,1.0,none bootstrap=false class_weight=balanced")
    assert parse_models(str(spec)) == spec
    forests = [family(spec.name).estimator(model_params(choice)) for choice in spec.choices()]
    assert [repr(forest.max_features) for forest in forests] == ["1", "1.0", "None"]
    assert (forests[0].bootstrap, forests[0].class_weight, forests[0].random_state) == (False, "balanced", 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sklearn.LinearRegression", "there is no model .* choose from sklearn.AdaBoost"),
        ("sklearn.svm.SVC", "there is no model"),
        ("json.loads", "there is no model"),
        ("sklearn.SVC c=1", "has no key 'c'"),
        ("sklearn.OneVsRestClassifier", "estimator=sklearn.SVC"),
    ],
)
def test_a_bad_spec_is_refused_before_the_data_is_read(run, spec, message):
    with pytest.raises(InputError, match=message):
        run("no such folder", models=spec)


def test_a_bad_value_fails_its_combination_alone(run, digits):
    good, bad = run(digits, "pixels", "sklearn.SVC C=1,-1", folds=2)["trials"]
    assert good["status"] == "ok" and "'C' parameter" in bad["error"] and "traceback" not in bad


def _other_domain(model):
    model.graph.node[0].domain = "com.microsoft"


def _other_domain_in_a_branch(model):
    branch = onnx.helper.make_graph([onnx.helper.make_node("Gelu", [], [], domain="com.microsoft")], "branch", [], [])
    model.graph.node.append(onnx.helper.make_node("If", [], [], then_branch=branch))


def _external_data(model):
    tensor = model.graph.initializer.add(name="outside", data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")


@pytest.mark.parametrize("edit", [_other_domain, _other_domain_in_a_branch, _external_data])
def test_a_graph_may_use_only_standard_operators_and_its_own_numbers(run, digits, tmp_path, edit):
    model = run(digits, "pixels", "sklearn.DecisionTreeClassifier", folds=0).model
    arrays = model.only(Classifier).arrays
    graph = onnx.load_model_from_string(arrays["onnx"].tobytes())
    edit(graph)
    arrays["onnx"] = np.frombuffer(graph.SerializeToString(), np.uint8)
    save(model, tmp_path / "edited")
    with pytest.raises(InputError, match=r"no standard operator|refers to another file"):
        imgsweep.load(tmp_path / "edited")


@pytest.mark.parametrize("name", ["colorsys", "sklearn.utils.all_estimators", "sklearn.Pipeline", "imgsweep.own"])
def test_a_unit_can_name_only_what_is_registered(tmp_path, name):
    args = {"model": {"name": name}, "params": {}, "problem": "", "blocks": []}
    assert "there is no model" in execute(Workspace(open_store(str(tmp_path))), "refit", args).error


def test_a_forest_is_fitted_on_every_core_and_no_tree_changes(digits, monkeypatch):
    x, y = np.float32(digits[0].reshape(len(digits[0]), -1)), np.unique(digits[1], return_inverse=True)[1]
    code, threads, real = family("sklearn.RandomForestClassifier"), set(), tree.DecisionTreeClassifier._fit
    alone = code.learn(x, y, {"n_estimators": 20})

    def watched(*args, **keys):
        threads.add(threading.get_ident())
        return real(*args, **keys)

    monkeypatch.setattr(tree.DecisionTreeClassifier, "_fit", watched)
    context = copy_context()
    context.run(CORES.set, 3)
    np.testing.assert_equal(context.run(code.learn, x, y, {"n_estimators": 20}), alone)
    assert len(threads) > 1
