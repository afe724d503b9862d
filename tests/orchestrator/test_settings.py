import pytest

from imgsweep.errors import InputError
from imgsweep_orchestrator.settings import Grid, resources_from, sweep_options, to_toml

CLEAN = 'data = "digits"\ntest_size = 0.3\nstratify = false\n\n[[grid]]\nfeatures = ["pixels"]\nmodels = ["knn k=1"]\n'


def read(tmp_path, text, **flags):
    (tmp_path / "sweep.toml").write_bytes(text.encode())
    return sweep_options(flags, tmp_path / "sweep.toml")


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("test_size", "test-size").replace("stratify = false", "no-stratify = true"),
        CLEAN.replace('features = ["pixels"]', 'feature = "pixels"'),
        CLEAN.replace("[[grid]]", "[grid]"),
        CLEAN.replace("[[grid]]", ""),
    ],
)
def test_a_file_as_people_type_it_reads_like_the_clean_one(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, CLEAN)


def test_flags_win(tmp_path):
    settings, _, _ = read(tmp_path, CLEAN, test_size=0, models=["svm"], seed=None)
    assert (settings.test_size, settings.stratify) == (0, False)
    assert settings.grid == [Grid(features=["pixels"], models=["svm"])]


def test_paths_count_from_the_file(tmp_path):
    settings, resources, out = read(tmp_path, 'data = "photos"\nout = "o"\nstore = "s"')
    assert [settings.data, str(out), resources.store] == [str(tmp_path / name) for name in ("photos", "o", "s")]


def test_what_is_written_reads_back_and_names_no_broker(tmp_path):
    settings, _, _ = read(tmp_path, CLEAN, group=r'(\d+)"', broker="redis://:secret@localhost")
    assert read(tmp_path, to_toml(settings))[0] == settings
    assert "secret" not in to_toml(settings)


def test_jobs_win_over_a_broker_in_the_environment(monkeypatch):
    monkeypatch.setenv("IMGSWEEP_BROKER", "redis://localhost")
    assert (resources_from({}).broker, resources_from({"jobs": 2}).broker) == ("redis://localhost", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fold = 3\n" + CLEAN, "no setting 'fold'"),
        (CLEAN + "seed = 1", "'seed' in a .*other settings go above"),
        (CLEAN.replace("0.3", "0,3"), "not valid TOML.*line 2"),
        (CLEAN.replace("0.3", "30"), "test-size cannot be 30"),
        ("format = 2\n" + CLEAN, "newer imgsweep"),
        ('data = "digits"\ngrid = 3', "grid cannot be 3"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
