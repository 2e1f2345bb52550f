"""What has to hold of every generated model. Each comparison raises an AssertionError where it does not."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from generated.cases import Case
from models import analysed
from targets.bugs_syntax import openbugs_complaints

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Relation, Role
from bugs2x.analysis.oracle import Reference, log_density
from bugs2x.engines.generation import Generator, module_of
from bugs2x.engines.initial import Starts
from bugs2x.engines.jags import completed
from bugs2x.engines.jags_script import run_jags
from bugs2x.engines.sampler import Sampler, sampler_for
from bugs2x.engines.verification import compared, unknown_nodes
from bugs2x.passes import prepare
from bugs2x.targets.bugs.translation import translation
from bugs2x.targets.pymc import to_numpy

CODA_PRECISION = 1e-5
"""JAGS writes six digits."""


class Incomparable(Exception):
    pass


def joint(reference, state):
    """The log density of the evidence and of all the nodes in the state, the simulated ones too."""
    nodes = {name: values for name, values in state.items() if reference.model.writers.get(name)}
    oracle = reference.at(nodes)
    simulated = (d for d in oracle.model.of_kind(Draw) if d.role is Role.SIMULATED and d.name in nodes)
    return oracle.log_density() + sum(oracle.column(log_density(d), oracle.rows(d)).sum() for d in simulated)


class Subject:
    """A case as bugs2x reads it."""

    def __init__(self, case):
        self.case, self.model = case, case.model()
        self.reference = Reference(self.model)

    def density(self, state):
        return joint(self.reference, self.case.named(state))

    @cached_property
    def states(self):
        """The truth, and the same with as many nodes moved as leave it possible."""
        rng, moved = np.random.default_rng(1), self.case.truth
        for node, values in self.case.truth.items():
            draws = [w for w in self.model.writers[self.case.names[node]] if isinstance(w, Draw)]
            if not draws or any(draw.law.distribution.constraint for draw in draws):
                continue
            is_free = np.isnan(self.case.data.get(node, np.nan))
            noise = rng.uniform(-1, 1, values.shape)
            step = np.rint(noise) if draws[0].law.distribution.discrete else 0.2 * noise * values
            if np.isfinite(self.density(trial := moved | {node: values + is_free * step})):
                moved = trial
        return self.case.truth, moved

    @cached_property
    def densities(self):
        return np.array([self.density(state) for state in self.states])


def subject_of(statements, data, truth):
    arrays = [{name: np.array(values, float) for name, values in each.items()} for each in (data, truth)]
    return Subject(Case((((), statements),), *arrays, "jags", {name: name for name in data | truth}))


def the_oracle_has_the_density_of_jags(subject):
    """With every stochastic node as data, JAGS's deviance is the joint density. It reads a JAGS model as it is."""
    translated = translation(subject.model, "jags")
    is_own = translated.rewritten is translated.written
    if not {draw.name for draw in translated.rewritten.of_kind(Draw)} >= subject.case.named(subject.case.truth).keys():
        raise Incomparable("the translation computes a node from others of its own")
    facts, writers = facts_of(subject.model), subject.model.writers
    logical = [
        name for name in subject.case.names.values() if any(isinstance(w, Define) for w in writers.get(name, ()))
    ]
    found = []
    for state in subject.states[: 1 if is_own else 2]:
        data = dict(translated.data)
        for name, values in subject.case.named(state).items():
            data[translated.names[name]] = values
        monitors = ["deviance", *(translated.names[name] for name in logical)]
        settings = {"modules": ["dic", "mix"], "warmup": 0, "draws": 1, "thin": 1, "seed": 1}
        nodes = run_jags(translated.code, data, [{}], monitors, **settings)[0]
        found.append(nodes["deviance"].item() / -2)
        oracle = subject.reference.at(subject.case.named(state))
        for name in logical:
            theirs = completed(nodes[translated.names[name]], np.full(facts.shape(name), np.nan))[0, 0]
            np.testing.assert_allclose(oracle.values(name), theirs, CODA_PRECISION, 1e-9, err_msg=name)
    errors = found - subject.densities[: len(found)]
    # A translation may add constants.
    error = abs(errors[0]) if is_own else np.ptp(errors)
    assert error < CODA_PRECISION * (1 + np.abs(found).max()), f"JAGS has {found}, the oracle {subject.densities}"


def a_variant_is_the_same_model(subject, variant):
    """The variant has other names, or another order."""

    def roles(each):
        nodes = {name: node for node, name in each.case.names.items()}
        return {(nodes[draw.name], draw.role) for draw in each.model.of_kind(Draw) if draw.name in nodes}

    assert roles(variant) == roles(subject)
    np.testing.assert_allclose([variant.density(state) for state in subject.states], subject.densities, 1e-9)


def a_round_trip_keeps_the_density(subject):
    model, states = subject.model, [subject.case.named(state) for state in subject.states]
    for dialect in ("jags", "openbugs")[:: -1 if subject.case.dialect == "jags" else 1]:
        translated = translation(model, dialect)
        assert dialect == "jags" or openbugs_complaints(translated.code) == []
        model = analysed(translated.code, translated.data, dialect)
        states = [{translated.names.get(name, name): values for name, values in state.items()} for state in states]
        for state in states:  # a Dirichlet may have become gamma nodes, whose sum is free
            state |= {f"{name}.gamma": values for name, values in state.items()}
        added = {draw.name for draw in model.of_kind(Draw) if draw.role is not Role.OBSERVED} - states[0].keys()
        if any(added & s.names_read for s in model.of_kind(Relation) if s.name not in added):
            raise Incomparable("the translation has latent nodes of its own")
        found = [joint(Reference(model), state) for state in states]
        assert np.ptp(found - subject.densities) < 1e-7, f"{found} in {dialect}, not {subject.densities}"


class InNumpy(Sampler):
    """The rewritten model's density by the oracle, and its other nodes by the NumPy code that PyMC programs have."""

    def __init__(self, staged):
        super().__init__(staged, to_numpy(staged))
        self.starts = Starts(staged, np.random.default_rng(1))

    def sample(self, starts, effort):
        raise NotImplementedError

    def generate(self, points, n_draws, seed):
        held = {name: np.array([[point[name]] * n_draws for point in points]) for name in self.parameters}
        return Generator(self.staged, self.program, module_of(self.program))(held, len(points), n_draws, seed)

    def log_densities(self, points):
        return [self.starts.state(point).log_density() for point in points]


def rewritten(subject, target, style):
    """With tunable data that no run has chosen, since any must give the same posterior."""
    staged = prepare(subject.model, target, style, unknown_nodes(subject.model), tuning={}, verifiable=True)
    model, rng = staged.model, np.random.default_rng(1)
    tuned = {n: v + rng.uniform(size=v.shape) for n, v in model.data.items() if v.ndim and model.variables[n].tunable}
    return replace(staged, model=replace(model, data=model.data | tuned))


def a_program_has_the_density(subject, staged, engine):
    sampler = InNumpy(staged) if engine == "numpy" else sampler_for(engine, staged, samples=False)
    assert (doubts := compared(subject.model, sampler, 1, n_points=3, n_draws=1).doubts) == [], doubts


def sampled_nodes(subject, state):
    """The user's continuous nodes in a state of the program, as far as its parameters decide them."""
    staged_model, found = state.model, {}
    for name in subject.case.named(subject.case.truth):
        draws = [w for w in subject.model.writers[name] if isinstance(w, Draw) and w.role is Role.PARAMETER]
        versions = (v for v in reversed(staged_model.variables) if first_version(staged_model, v) == name)
        if draws and (version := next((v for v in versions if v in state.state), None)):
            found[name] = np.where(facts_of(subject.model).written_by(name, draws), state.values(version), np.nan)
    return found


def first_version(model, name):
    return first_version(model, earlier) if (earlier := model.variables[name].starts_from) else name


def the_truth_is_in_the_support(subject, staged):
    """Bounds that are too tight leave the density right wherever the program can go."""
    starts, truth = Starts(staged, np.random.default_rng(1)), subject.case.named(subject.case.truth)
    if any(draw.law.distribution.discrete or draw.name.endswith(".gamma") for draw in starts.parameters):
        return
    state = starts.state(starts.nearest(starts.nearest(truth) | truth))  # a bound may follow a bounded node
    assert np.isfinite(state.log_density()), "the program has no density at the truth"
    for name, values in sampled_nodes(subject, state).items():
        np.testing.assert_allclose(values, np.where(np.isnan(values), np.nan, truth[name]), 1e-6, 1e-8, err_msg=name)
