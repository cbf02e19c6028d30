import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from synthetic import QUICK, blobs, tinted_images

from handful import TripletALClassifier
from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.models.student import Student
from handful.models.student_teacher import StudentAndTeacher
from handful.models.teacher import TripletTeacher
from handful.models.two_heads import TwoHeads

MODEL = StudentAndTeacher(Student(**QUICK), TripletTeacher(**QUICK), smoothed=True)


def hidden(labels, keep=12):
    return np.where(np.arange(len(labels)) < keep, labels, -1)


@parametrize_with_checks(
    [TripletALClassifier(model=MODEL, random_state=0)],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "it takes -1 for a class"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_default_gains_on_its_labels_only_start(classes):
    (features, labels), test = blobs(600, classes, 2.5), blobs(1000, classes, 2.5, seed=1)
    y = hidden(labels, 4 * classes)
    start, end = (TripletALClassifier(n, random_state=0).fit(features, y) for n in (0, 3))
    assert end.score(*test) > start.score(*test) + 0.01
    assert np.array_equal(start.transduction_, y)


def test_fitted_state_tells_which_round_labelled_what():
    features, labels = blobs(112)
    names = np.array(["owl", "cat", "dog"], dtype=object)[labels]
    fitted = TripletALClassifier(2, share=0.6, model=MODEL, random_state=0)
    fitted.fit(features, hidden(names).tolist())
    assert fitted.classes_.tolist() == ["cat", "dog", "owl"]
    assert np.bincount(fitted.labeled_iter_ + 1).tolist() == [40, 12, 30, 30]
    assert np.array_equal(fitted.transduction_, np.where(fitted.labeled_iter_ < 0, -1, names))
    assert fitted.n_iter_ == fitted.best_round_ == 2


def test_the_round_that_is_best_on_validation_predicts():
    features, labels = blobs(spread=3)
    held_out, truth = blobs(seed=1, spread=3)
    start = TripletALClassifier(0, model=MODEL, random_state=0)
    start.fit(features, hidden(labels), X_val=held_out, y_val=truth)
    fitted = TripletALClassifier(2, model=MODEL, random_state=0)
    fitted.fit(features, hidden(labels), X_val=held_out, y_val=start.predict(held_out))
    assert (fitted.best_round_, fitted.n_iter_) == (0, 2)
    assert fitted.validation_scores_[0] == 1 > fitted.validation_scores_[1:].max()
    assert np.array_equal(fitted.predict_proba(held_out), start.predict_proba(held_out))


def test_one_network_with_both_heads_on_images():
    images, labels = tinted_images()
    model = TwoHeads(network="lenet5", epochs=1, min_steps=30, batch_size=12, rate=3e-3)
    fitted = TripletALClassifier(1, model=model, random_state=0).fit(
        ImagePool(images), hidden(labels)
    )
    assert np.array_equal(fitted.transduction_, labels)
    assert fitted.score(*tinted_images(seed=1)) == 1


def test_one_class_and_one_label_a_class():
    features, labels = blobs(30)
    classifier = TripletALClassifier(model=MODEL, random_state=0)
    assert set(classifier.fit(features, hidden(labels, 1)).predict(features)) == {0}
    assert classifier.fit(features, hidden(labels, 3)).score(features, labels) > 0.9


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, [-1, -1, -1], "every row is unlabelled"),
        ({}, np.array(["a", "b", -1]), "dtype object"),
        ({"rounds": -1}, [0, 1, -1], "rounds"),
        ({"share": 2}, [0, 1, -1], "share"),
        ({"strategy": "top-2-margin"}, [0, 1, -1], "top-two-margin"),
    ],
)
def test_bad_input_is_named(settings, y, message):
    with pytest.raises(InputError, match=message):
        TripletALClassifier(**settings).fit(blobs(3)[0], y)
