import json
import shutil
import zipfile

import pytest
from sample_images import draw, human_labels, make_project, read_rows, write_rows

from handful import JUNK
from handful.errors import InputError

PATHS = ["a.png", "b.png", "cats/1.png", "dogs/1.png", "cats/c.png", "dogs/d.png"]


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path, PATHS)


@pytest.fixture
def bring(project, tmp_path):
    def write_and_import(content, name="labels.csv"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return project.import_labels(tmp_path / name)

    return write_and_import


class TestSheets:
    def test_labels_are_text_and_only_an_empty_cell_is_none(self, project, bring):
        names = ["NA", "None", "007", "1e3", "TRUE", ""]
        rows = dict(zip(PATHS, names, strict=True))
        report = bring("path,label\n" + "".join(f"{p},{name}\n" for p, name in rows.items()))
        assert human_labels(project) == {path: name for path, name in rows.items() if name}
        assert (report.added, report.new_classes) == (5, names[:5])
        assert "1 with no label" in str(report)

    def test_paths_as_people_write_them(self, project, bring):
        bring(f"path,label\n./a.png,x\ncats\\1.png,y\n{project.folder}/b.png,z\nd.png,(junk)\n")
        expected = {"a.png": "x", "cats/1.png": "y", "b.png": "z", "dogs/d.png": JUNK}
        assert human_labels(project) == expected
        assert project.classes == ["x", "y", "z"]

    def test_unknown_and_ambiguous_files_are_listed_by_row(self, project, bring):
        report = str(bring("path,label\na.png,cat\nzebra.png,cat\n1.png,dog\n,dog\n"))
        assert human_labels(project) == {"a.png": "cat"}
        assert "row 3: 'zebra.png'" in report
        assert "row 4: '1.png' could be 'cats/1.png' or 'dogs/1.png'" in report
        assert "row 5: ''" in report

    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            ("b.png,Bird\nc.png,bird \n", r"'Bird' \(row 3\) beside 'bird' \(row 4\)"),
            ("b.png,CAT\n", r"'cat' \(in the project\) beside 'CAT' \(row 3\)"),
            ("b.png,7\n", r"'007' \(in the project\) beside '7' \(row 3\)"),
            ("b.png,cafÃ©\n", r"'café' \(in the project\) beside 'cafÃ©'"),
            ("b.png,?\n", r"'猫' \(in the project\) beside '\?'"),
            ("b.png,x\n./b.png,y\n", r"'b.png' is 'x' \(row 3\) and 'y' \(row 4\)"),
            ('b.png,"x\ny"\n', "row 3: 'b.png': .* line break"),
            ('b.png,"x\n', "line 3, is not valid CSV"),
        ],
    )
    def test_a_refused_import_changes_nothing(self, project, bring, rows, message):
        project.label({"a.png": "cat", "dogs/1.png": "007", "b.png": "café", "cats/1.png": "猫"})
        before = human_labels(project), project.classes, project.space.history.revision()
        with pytest.raises(InputError, match=message):
            bring("path,label\na.png,new\n" + rows)
        assert (human_labels(project), project.classes, project.space.history.revision()) == before

    def test_a_sheet_that_names_no_known_file_is_an_error(self, bring):
        with pytest.raises(InputError, match=r"(?s)names no image.*row 2: 'z.png'"):
            bring("path,label\nz.png,cat\n")

    def test_declared_classes_may_differ_only_in_case(self, project, bring):
        project.scan(classes=["A", "a"])
        bring("path,label\na.png,a\nb.png,A\n")
        assert human_labels(project) == {"a.png": "a", "b.png": "A"}

    def test_a_stray_space_is_dropped_and_mentioned(self, project, bring):
        report = bring("path,label\na.png,cat\nb.png,cat \n")
        assert project.classes == ["cat"]
        assert "'cat' (row 2) and 'cat ' (row 3)" in str(report)

    def test_identical_files_with_different_labels_get_neither(self, project, bring):
        shutil.copy(project.folder / "a.png", project.folder / "twin.png")
        report = bring("path,label\na.png,cat\ntwin.png,dog\nb.png,dog\n")
        assert human_labels(project) == {"b.png": "dog"}
        assert "row 2: 'a.png' is 'cat' and row 3: 'twin.png' is 'dog'" in str(report)

    def test_an_import_is_one_action_and_repeating_it_is_none(self, project, bring):
        project.label({"a.png": "cat"})
        first, second = (bring("path,label\na.png,dog\nb.png,dog\n") for _ in range(2))
        assert (first.added, first.changed, second.added, second.unchanged) == (1, 1, 0, 2)
        project.undo()
        assert (human_labels(project), project.classes) == ({"a.png": "cat"}, ["cat"])


class TestOwnExport:
    @pytest.fixture
    def export(self, project, tmp_path):
        project.label({"a.png": "red", "b.png": "blue"})

        def rows_by_path():
            project.export(tmp_path / "out.csv")
            return {row["path"]: row for row in read_rows(tmp_path / "out.csv")}

        return rows_by_path

    @pytest.fixture
    def back(self, project, tmp_path):
        return lambda rows: project.import_labels(write_rows(tmp_path / "in.csv", [*rows.values()]))

    def test_only_changed_rows_become_human_after_the_model_has_moved(self, project, export, back):
        old = export()
        project.label({"a.png": "blue", "b.png": "red"})
        assert export()["cats/c.png"]["label"] != old["cats/c.png"]["label"]
        assert old["cats/1.png"]["label"] == "red"
        old["cats/1.png"]["label"] = "green"
        old["dogs/d.png"]["source"] = "human"
        report = back(old)
        assert human_labels(project) == {
            "a.png": "blue",
            "b.png": "red",
            "cats/1.png": "green",
            "dogs/d.png": old["dogs/d.png"]["label"],
        }
        assert "'a.png' was 'red', and is now 'blue'" in str(report)

    def test_a_change_to_what_an_earlier_model_guessed_counts(self, project, export, back):
        earlier = export()["cats/c.png"]["label"]
        project.label({"a.png": "blue", "b.png": "red", "dogs/1.png": "red"})
        rows = export()
        assert rows["cats/c.png"]["label"] != earlier
        rows["cats/c.png"]["label"] = earlier
        back(rows)
        assert human_labels(project)["cats/c.png"] == earlier

    def test_a_human_label_can_be_changed_and_changed_back(self, project, export, back):
        for label in ("green", "red"):
            rows = export()
            rows["a.png"]["label"] = label
            back(rows)
            assert human_labels(project) == {"a.png": label, "b.png": "blue"}

    @pytest.mark.parametrize("shown", ["{:.2f}", "{:.0%}", ""])
    def test_confidences_may_be_rounded_or_cleared(self, project, export, back, shown):
        rows = export()
        for row in rows.values():
            row["confidence"] = shown.format(float(row["confidence"]))
        rows["cats/1.png"]["label"] = "green"
        back(rows)
        assert human_labels(project) == {"a.png": "red", "b.png": "blue", "cats/1.png": "green"}

    def test_the_source_column_may_be_deleted(self, project, export, back):
        rows = export()
        for row in rows.values():
            del row["source"]
        rows["cats/1.png"]["label"] = "green"
        back(rows)
        assert human_labels(project) == {"a.png": "red", "b.png": "blue", "cats/1.png": "green"}

    def test_a_renamed_class_does_not_come_back(self, project, export, back):
        rows = export()
        project.rename_class("red", "crimson")
        back(rows)
        assert project.classes == ["crimson", "blue"]

    def test_a_replaced_file_does_not_get_its_old_label(self, project, export, back):
        rows = export()
        draw(project.folder / "a.png", 99)
        back(rows)
        assert human_labels(project) == {"b.png": "blue"}

    def test_another_projects_guesses_are_never_human(self, project, export, back):
        rows = export()
        for row in rows.values():
            row.update(label="green", source="auto", confidence="0.1234")
        assert "6 marked as a model's" in str(back(rows))
        assert human_labels(project) == {"a.png": "red", "b.png": "blue"}


class TestClassFolders:
    def test_the_projects_own_folder(self, project):
        project.import_labels(project.folder)
        assert human_labels(project) == {path: path[:4] for path in PATHS if "/" in path}

    @pytest.mark.parametrize("split", ["", "train/"])
    def test_copies_elsewhere_are_matched_by_content(self, project, tmp_path, split):
        sorted_ = tmp_path / "sorted"
        draw(sorted_ / f"{split}bird/b.png", 99)
        (sorted_ / f"{split}unlabeled").mkdir()
        shutil.copy(project.folder / "a.png", sorted_ / f"{split}bird/renamed.png")
        shutil.copy(project.folder / "b.png", sorted_ / f"{split}unlabeled")
        report = project.import_labels(sorted_)
        assert human_labels(project) == {"a.png": "bird"}
        assert f"'{split}bird/b.png'" in str(report)

    def test_a_flat_folder_is_an_error(self, project):
        with pytest.raises(InputError, match="no class folders"):
            project.import_labels(project.folder / "cats")


def choice(name, **fields):
    return {"result": [{"type": "choices", "value": {"choices": [name]}}], **fields}


class TestOtherTools:
    def test_label_studio(self, project, bring):
        urls = {
            "/data/upload/3/8f3a01bc-a.png": [choice("dog", was_cancelled=True), choice("cat")],
            "http://localhost:8080/data/local-files/?d=photos/cats%2F1.png": [choice("cat")],
            "/data/local-files/?d=photos/b.png": [],
        }
        tasks = [
            {"data": {"img": url}, "annotations": annotations, "predictions": [7, choice("owl")]}
            for url, annotations in urls.items()
        ]
        bring(tasks, "tasks.json")
        bring([{"image": "/data/upload/3/8f3a01bc-d.png", "choice": "dog"}], "min.json")
        assert human_labels(project) == {"a.png": "cat", "cats/1.png": "cat", "dogs/d.png": "dog"}

    def test_a_cvat_archive(self, project, tmp_path):
        with zipfile.ZipFile(tmp_path / "job.zip", "w") as archive:
            archive.writestr(
                "annotations.xml",
                '<annotations><image id="0" name="a.png"><tag label="owl" source="auto"/>'
                '<tag label="cat" source="manual"/></image><image id="1" name="b.png">'
                '<tag label="owl" source="auto"/></image></annotations>',
            )
        project.import_labels(tmp_path / "job.zip")
        assert human_labels(project) == {"a.png": "cat"}

    def test_fiftyone_labels_without_their_images(self, project, bring):
        labels = {"a": 1, "b": None, "c": {"label": 0, "confidence": 0.9}, "dogs/1": "owl"}
        bring({"classes": ["cat", "dog"], "labels": labels}, "labels.json")
        assert human_labels(project) == {"a.png": "dog", "dogs/1.png": "owl"}

    def test_an_imagefolder_with_splits(self, project, tmp_path):
        for split, image in [("train", "a.png"), ("test", "b.png")]:
            folder = tmp_path / "set" / split
            folder.mkdir(parents=True)
            shutil.copy(project.folder / image, folder / "0.png")
            (folder / "metadata.csv").write_text(f"file_name,label\n0.png,{split}ed\n")
        project.import_labels(tmp_path / "set")
        assert human_labels(project) == {"a.png": "trained", "b.png": "tested"}

    @pytest.mark.parametrize(
        ("name", "content", "message"),
        [
            ("a.json", '[{"data": ', "damaged"),
            ("a.json", {"images": [], "annotations": []}, "'labels' is missing"),
            ("a.json", [1, 2], "not laid out"),
            ("a.json", {"classes": ["cat"], "labels": {"a": -1}}, "not among its 1 classes"),
            ("a.xml", "<annotations><image", "damaged"),
            ("a.xlsx", "PK\3\4 cut short", "damaged"),
        ],
    )
    def test_broken_files_get_a_plain_error(self, bring, name, content, message):
        with pytest.raises(InputError, match=message):
            bring(content, name)
