"""What `calibration.py` relies on. The calibration itself takes minutes."""

import numpy as np
import pytest
from generated.calibration import FALSE_ALARM, STUDIES, p_value
from generated.survey import passes_that_change
from models import analysed
from scipy import stats

from bugs2x.passes import PASSES


def test_the_studies_use_every_pass_that_rewrites_statements():
    used = set()
    for study in STUDIES.values():
        data, truth = study.simulate(np.random.default_rng(0))
        used |= passes_that_change(analysed(study.statements, data, study.dialect), list(truth))
    assert {rewrite.__name__ for rewrite in PASSES} - used == {"vectorise", "witnessed"}


@pytest.mark.parametrize(("shift", "width", "is_off"), [(0, 1, False), (0.6, 1, True), (0, 0.6, True), (0, 1.5, True)])
def test_the_verdict_on_a_normal_posterior(shift, width, is_off):
    ranks = stats.norm(shift, width).cdf(np.random.default_rng(1).normal(size=100))
    assert (p_value(ranks) < FALSE_ALARM) == is_off
