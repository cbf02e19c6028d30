import re
import shlex
from pathlib import Path

import pytest

from handful.errors import InputError
from handful.experiments.building import check_method
from handful.experiments.reading import built_in, read_protocol

ASKING = 'ask = "random"\nbatch = 10\nrounds = 1\n'


@pytest.mark.parametrize("name", built_in())
def test_every_built_in_protocol_is_sound(name):
    protocol = read_protocol(name)
    assert protocol.description
    for method in protocol.methods:
        check_method(method, on_images=protocol.data.backbone is None)


def test_the_thesis_table_has_three_students_and_ten_strategies():
    methods = {method.label: method for method in read_protocol("triplet-al-cifar10").methods}
    ours = methods["LeNet-5: top-two-margin"]
    assert len(methods) == 30
    assert (ours.paper_start, ours.paper, ours.pseudo.per_class) == (48.81, 55.1, False)
    student, teacher = ours.model.settings["student"], ours.model.settings["teacher"]
    assert (student["rate"], student["batch_size"], teacher["rate"]) == (3e-3, 128, 3e-5)


def test_overrides_beat_each_methods_own_settings():
    overrides = ["model.student.rate=0.5", "pseudo.strategy=entropy", "data.source=mnist"]
    protocol = read_protocol("triplet-al-stl10", overrides, only=["DenseNet-121"])
    [method] = protocol.methods
    assert method.label == "DenseNet-121"
    assert method.model.settings["student"]["rate"] == 0.5
    assert method.model.settings["student"]["network"] == "densenet121.tv_in1k"
    assert (method.pseudo.strategy.name, protocol.data.source) == ("entropy", "mnist")


def test_a_strategys_setting_can_be_overridden_where_strategies_are_listed():
    [vaal] = read_protocol("open-set-cifar10", ["ask.compile=true"], only=["vaal"]).methods
    assert (vaal.ask.settings["compile"], vaal.ask.settings["channels"]) == (True, 128)
    [bald] = read_protocol("triplet-al-small", ["pseudo.strategy.samples=3"], only=["bald"]).methods
    assert bald.pseudo.strategy.settings == {"samples": 3}


def test_the_manuals_reproductions_are_sound():
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text("utf-8")
    commands = re.findall(r"`handful experiment ([^`]+)`", manual.split("## Reproductions")[1])
    assert len(commands) >= 5
    for name, *words in map(shlex.split, commands):
        given = {"--set": [], "--only": []}
        for option, value in zip(words[::2], words[1::2], strict=True):
            given[option].append(value)
        protocol = read_protocol(name, *given.values())
        assert any(method.paper for method in protocol.methods)
        for method in protocol.methods:
            check_method(method, on_images=protocol.data.backbone is None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = [1]", "Unknown key 'seed'. Did you mean 'seeds'"),
        ("data.limt = 5", "Unknown key 'data.limt'. Did you mean 'limit'"),
        ('[[methods]]\n[[methods]]\nask = "entropi"', "Did you mean 'entropy'"),
        ("[[methods]]\nbuget = 5", "Did you mean 'budget'"),
        ('model = { name = "student", epoch = 3 }', "Did you mean 'epochs'"),
        ('model = { name = "student", epochs = 0 }', "epochs must be at least 1"),
        ('model = { name = "student", schedule = "cos" }', "student.schedule = 'cos'"),
        ('model = { name = "student", network = "vgg16" }', "'linear' or 'mlp'"),
        ('model = { name = "student-teacher", teacher.margn = 1 }', "Did you mean 'margin'"),
        ('model = "linear"\n[[methods]]\nask = "bald"', "needs a Sampler"),
        ('pseudo = { strategy = "random" }', "'pseudo.batch' is missing"),
        ('set_aside.model = "linear"', "no outlier probabilities"),
        ("first = 1.5", "first = 1.5: Input should be a count, or a share"),
        ("paper.randm = 5", "Did you mean 'random'"),
        ("first = 5\nfirst_per_class = 5", "not both"),
        ("first = 500", "too few for first = 500"),
        ("target_accuracy = 0.9", "needs validation"),
        ('data.classes = ["7"]', "There is no class '7'"),
        ("[[methods]]\nfirst = 1\n[[methods]]\nfirst = 2", "Two methods are labelled 'random'"),
        ('extends = "mine.toml"', "extends itself"),
        ('distil.network = "vgg16"', "holds features"),
        ("first = ten", "line 5"),
    ],
)
def test_a_fault_is_named_before_anything_runs(run, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run(ASKING + text)
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(write):
    path = write(ASKING)
    clean = read_protocol(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_protocol(path) == clean
