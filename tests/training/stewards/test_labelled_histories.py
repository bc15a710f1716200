import numpy as np

from omopmap.matching.calibrator import DecisionKind, Evidence
from omopmap.training.stewards.histories import LabelledHistory
from omopmap.training.stewards.simulation import SimulatedSteward, simulate

ACCEPT, REJECT = Evidence(DecisionKind.ACCEPT, 0.5), Evidence(DecisionKind.REJECT, 0.5)
DECISIONS = (ACCEPT, REJECT, ACCEPT, ACCEPT)
ADJUDICATED = (None, True, False, None)


def test_an_unsigned_source_teaches_only_what_was_adjudicated():
    right, precision, f_measure = LabelledHistory(DECISIONS, ADJUDICATED).targets().T
    np.testing.assert_equal(right, [np.nan, 1, 0, np.nan])
    assert np.isnan([precision, f_measure]).all()


def test_a_signed_source_teaches_the_match_so_far_and_no_more_outcomes():
    history = LabelledHistory(DECISIONS, ADJUDICATED, 3, signed=(True, False, False, True))
    right, precision, f_measure = history.targets().T
    np.testing.assert_equal(right, [np.nan, 1, 0, np.nan])
    np.testing.assert_allclose(precision, [0, 1, 1, 1 / 2])
    np.testing.assert_allclose(f_measure, [0, 2 / 4, 2 / 4, 2 / 5])


def test_each_outcome_is_a_target_once_and_never_while_the_network_sees_it():
    history = simulate(SimulatedSteward(0.7, checked=0.4), 60, np.random.default_rng(0))
    folds = list(history.folds())
    taught = ~np.isnan([fold.targets() for fold in folds])
    seen = np.array([[d.check is not None for d in fold.decisions] for fold in folds])
    assert (taught.sum(axis=0) == 1).all()
    assert seen.any()
    assert not (seen & taught[..., 0]).any()
