"""Random sequences of what people do to a project, against a model made of plain dicts."""

import shutil
import tempfile
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from sample_images import draw, human_labels, write_rows

from handful import JUNK, Project
from handful.errors import InputError

names = st.sampled_from(["cat", "dog", "NA", "猫"])
places = st.sampled_from(["a.png", "b.png", "c.png", "x/a.png", "x/y/é.png"])
contents = st.integers(0, 5)


class ProjectAgainstModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.place = Path(tempfile.mkdtemp())
        self.folder = self.place / "photos"
        self.on_disk = {}  # path -> content
        self.labels = {}  # content -> class
        self.classes = []
        self.earlier = []  # (labels, classes) before each action
        for content, path in enumerate(["a.png", "b.png", "c.png"]):
            self.write_file(path, content)
        self.project = Project(self.folder)
        self.rescan()

    def teardown(self):
        self.project.space.store.close()
        shutil.rmtree(self.place)

    def act(self):
        self.earlier.append(deepcopy((self.labels, self.classes)))

    def set_label(self, content, label):
        self.act()
        self.labels.pop(content, None)
        if label is not None:
            self.labels[content] = label
        if label not in (None, JUNK, *self.classes):
            self.classes.append(label)

    def replace_label(self, old, new):
        self.labels = {c: new if label == old else label for c, label in self.labels.items()}

    @rule(data=st.data(), label=names | st.sampled_from([JUNK, None]))
    def label(self, data, label):
        path = data.draw(st.sampled_from(sorted(self.known)))
        self.project.label({path: label})
        self.set_label(self.known[path], label)

    @rule(data=st.data(), label=names)
    def import_sheet(self, data, label):
        path = data.draw(st.sampled_from(sorted(self.on_disk)))
        sheet = write_rows(self.place / "in.csv", [{"path": path, "label": label}])
        self.project.scan()
        self.project.import_labels(sheet)
        self.known = dict(self.on_disk)
        if self.labels.get(self.known[path]) != label:
            self.set_label(self.known[path], label)

    @rule()
    def undo(self):
        assert (self.project.undo() is not None) == bool(self.earlier)
        if self.earlier:
            self.labels, self.classes = self.earlier.pop()

    @precondition(lambda self: self.classes)
    @rule(data=st.data(), new=names)
    def rename(self, data, new):
        old = data.draw(st.sampled_from(self.classes))
        if new != old and new in self.classes:
            with pytest.raises(InputError):
                self.project.rename_class(old, new)
            return
        self.project.rename_class(old, new)
        self.act()
        self.classes[self.classes.index(old)] = new
        self.replace_label(old, new)

    @precondition(lambda self: len(self.classes) > 1)
    @rule(data=st.data())
    def merge(self, data):
        name, into, *_ = data.draw(st.permutations(self.classes))
        self.project.merge_classes(name, into)
        self.act()
        self.classes.remove(name)
        self.replace_label(name, into)

    @rule(path=places, content=contents)
    def write_file(self, path, content):
        draw(self.folder / path, content)
        self.on_disk[path] = content

    @rule(data=st.data(), to=places)
    def move_file(self, data, to):
        path = data.draw(st.sampled_from(sorted(self.on_disk)))
        (self.folder / to).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).replace(self.folder / to)
        self.on_disk[to] = self.on_disk.pop(path)

    @precondition(lambda self: len(self.on_disk) > 1)
    @rule(data=st.data())
    def delete_file(self, data):
        path = data.draw(st.sampled_from(sorted(self.on_disk)))
        (self.folder / path).unlink()
        del self.on_disk[path]

    @rule()
    def rescan(self):
        self.project.scan(backbone="pixels")
        self.known = dict(self.on_disk)

    @rule(moved=st.booleans())
    def reopen(self, moved):
        self.project.space.store.close()
        if moved:
            self.folder = self.folder.rename(self.folder.with_name(self.folder.name + "+"))
        self.project = Project(self.folder)

    @invariant()
    def agrees(self):
        assert self.project.space.catalogue.files().keys() == self.known.keys()
        assert self.project.classes == self.classes
        expected = {path: self.labels[c] for path, c in self.known.items() if c in self.labels}
        assert human_labels(self.project) == expected


TestProjectAgainstModel = ProjectAgainstModel.TestCase
TestProjectAgainstModel.settings = settings(
    max_examples=25, stateful_step_count=40, derandomize=True, deadline=None
)
