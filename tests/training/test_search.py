from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification

from stumpwise import AdaBoostClassifier
from stumpwise.estimators.intake import read_training_rows
from stumpwise.training.local.coding import code_rows
from stumpwise.training.settings import Settings, TreeSettings
from stumpwise.training.tuning import Race, ranking

GENTLE = Settings("gentle", n_rounds=960)


def fold(X, y):
    return code_rows(read_training_rows(X, y, None, AdaBoostClassifier().get_params()).data, GENTLE)


NOISY = fold(*make_classification(600, 20, flip_y=0.3, random_state=0))


def by_rate_and_rounds(peak, seen):
    """A judge that likes a high learning rate, and `peak` rounds."""

    def judge(fold, model, marks):
        seen.append((model.history.weights[0], model.n_rounds))
        merits = 10_000 * model.history.weights[0] - np.abs(np.array(marks) - peak)
        return np.column_stack([merits, merits])

    return judge


RATES = [replace(GENTLE, learning_rate=rate) for rate in (0.1, 0.6, 0.2, 0.5, 0.3, 0.4)]


def test_only_the_best_run_on():
    seen = []
    results = Race([NOISY], by_rate_and_rounds(480, seen), 0, True).run(RATES)
    assert dict(seen) == {0.1: 80, 0.2: 80, 0.3: 320, 0.4: 320, 0.5: 960, 0.6: 960}
    assert ranking(results) == [1, 3, 5, 4, 2, 0]
    assert results[1].n_rounds == 480


def test_a_fit_well_past_its_best_is_not_continued():
    seen = []
    results = Race([NOISY], by_rate_and_rounds(2, seen), 0, True).run(RATES)
    assert {n_rounds for _, n_rounds in seen} == {80}
    assert results[ranking(results)[0]].n_rounds == 24


def test_with_fixed_rounds_the_winner_has_run_them_all():
    long = [replace(each, n_rounds=220) for each in RATES[:3]]
    results = Race([NOISY], by_rate_and_rounds(-1e6, []), 0, False).run(long)
    assert [results[i].n_rounds for i in ranking(results)] == [220, 220, 200]


def test_a_candidate_that_cannot_start_comes_last():
    xor = fold([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    race = Race([xor], by_rate_and_rounds(1, []), 0, True)
    assert ranking(race.run([GENTLE, replace(GENTLE, tree=TreeSettings(max_depth=2))])) == [1, 0]


def test_an_interruption_ends_the_other_fits():
    def interrupt(fold, model, marks):
        raise KeyboardInterrupt

    endless = replace(GENTLE, n_rounds=10**9, learning_rate=1e-6)
    with pytest.raises(KeyboardInterrupt):
        Race([NOISY], interrupt, 0, True, n_threads=2).run([GENTLE, endless])
