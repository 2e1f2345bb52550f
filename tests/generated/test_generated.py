"""A seeded minute of generated models. `survey.py` takes thousands through the same comparisons."""

from random import Random

import pytest
from generated import survey
from generated.writing import cases, written
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def assert_no_failures(tally):
    outcomes = {outcome for _, outcome in tally.outcomes}
    assert "agree" in outcomes and "FAIL" not in outcomes, tally


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(cases, st.integers(0, 99))
def test_models_from_hypothesis(case, number):
    survey.without_builds(case, number, tally := survey.Tally())
    assert_no_failures(tally)


@pytest.mark.parametrize("number", range(30))
def test_numbered_models(number):
    """Hypothesis leans to small models, which is good for shrinking. These are drawn evenly."""
    survey.without_builds(written(Random(number)), number, tally := survey.Tally())
    assert_no_failures(tally)


@pytest.mark.parametrize("number", range(9))
def test_models_in_pymc(number):
    survey.on_engine("pymc", [number], tally := survey.Tally())
    assert_no_failures(tally)


def test_models_in_one_stan_program():
    survey.on_engine("stan", list(range(12, 18)), tally := survey.Tally())
    assert_no_failures(tally)
