"""Functions that a generated module gets a copy of, where it calls them."""

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.link.numba.dispatch
import pytensor.tensor as pt


def array_of(data, name, kind, shape):
    """An array from the data, checked against the model."""
    values = np.asarray(data[name], float)
    if values.shape != shape and (values.size or all(shape)):
        raise ValueError(f"{name} must have the shape {shape}, not {values.shape}")
    if kind is int and not np.all(values == np.rint(values)):
        raise ValueError(f"{name} must hold whole numbers")
    return values.astype(kind).reshape(shape)


def ranges(start, stop, *columns):
    """Each row of the columns once for every number in its range, and those numbers."""
    lengths = np.broadcast_to(np.maximum(stop - start, 0), len(columns[0]))
    numbers = np.arange(lengths.sum()) + np.repeat(start + lengths - np.cumsum(lengths), lengths)
    return *(np.repeat(column, lengths) for column in columns), numbers


def bounded(lower=None, upper=None):
    return pm.distributions.transforms.Interval(bounds_fn=lambda *_: (lower, upper))


def last_of_scan(step, turns, state, shared):
    """The state after `step(turn, *state, *shared)` has run for each turn."""
    if len(turns) == 0:
        return state
    history = pytensor.scan(step, [pt.as_tensor(turns)], state, shared, return_updates=False)
    return [values[-1] for values in (history if len(state) > 1 else [history])]


def floats(*values):
    return [np.asarray(value, float) for value in values]


def tensors(*values):
    return [pt.as_tensor(value).astype("float64") for value in values]


def pt_times(a, b):
    """a * b, with zero times infinity equal to zero, as in BUGS."""
    return a * pt.where(pt.eq(a, 0), 0.0, b)


def pt_xlogy(a, b):
    """a * log(b), which is 0 where a is 0, and whose gradient is never NaN."""
    b = pt.as_tensor(b).astype("float64")
    at_zero = pt.where(pt.eq(a, 0), 0.0, pt.where(pt.gt(a, 0), -np.inf, np.inf))
    return pt.where(b > 0, a * pt.log(pt.where(b > 0, b, 1.0)), at_zero)


def pt_logsumexp(terms):
    """Over the last axis, with a gradient even where every term is impossible."""
    possible = pt.any(terms > -np.inf, axis=-1)
    return pt.where(possible, pt.logsumexp(pt.where(possible[..., None], terms, 0.0), axis=-1), -np.inf)


def pt_pick(k, *choices):
    """The k-th of the choices, from 1."""
    return sum(pt.where(pt.eq(k, n + 1), choice, np.float64(0)) for n, choice in enumerate(choices))


def pt_element(v, k):
    """v[k] along the last axis, from 1."""
    v, k = pt.as_tensor(v), pt.as_tensor(k).astype("int64")
    if v.ndim == 1:
        return v[k - 1]
    return pt.sum(pt.where(pt.eq(pt.arange(v.shape[-1]), k[..., None] - 1), v, 0.0), axis=-1)


def pt_ranked(v, k):
    """The k-th smallest."""
    return pt_element(pt.sort(v, axis=-1), k)


def pt_interpolate(e, x, y):
    """The broken line through (x, y) at e, with its end segments extended."""
    e, x = pt.as_tensor(e), pt.as_tensor(x)
    k = pt.clip(pt.sum(x <= e[..., None], axis=-1), 1, x.shape[-1] - 1)
    slope = (pt_element(y, k + 1) - pt_element(y, k)) / (pt_element(x, k + 1) - pt_element(x, k))
    return pt_element(y, k) + slope * (e - pt_element(x, k))


def pt_mahalanobis(covariance, v):
    return pt.sum(v * pt.linalg.solve(covariance, v, assume_a="pos", b_ndim=1), axis=-1)


def by_rejection(simulate):
    """Simulates until there are enough draws that give the data."""

    def generate(draws, data, rng, n_draws=4000):
        batches, found = [], 0
        while found < n_draws:
            nodes = simulate(draws, data, rng, n_draws)
            kept = nodes.pop("_accepted") == 1
            batches.append({name: values[kept] for name, values in nodes.items()})
            found += kept.sum()
        return {name: np.concatenate([batch[name] for batch in batches])[:n_draws] for name in batches[0]}

    return generate


def pt_sparse_product(v, weights, columns, rows):
    """The matrix that has these compressed rows, counting from 1, times v."""
    owners = np.repeat(np.arange(len(rows) - 1), np.diff(rows))
    return pt.zeros(len(rows) - 1)[owners].inc(weights * v[columns - 1])


def circuit_values(leaves, terms, starts, sources):
    values, logs = np.empty(len(leaves) + len(terms) - 1), np.zeros(len(starts) - 1)
    values[: len(leaves)] = leaves
    for node in range(len(terms) - 1):
        top, total = -1e300, 0.0
        for term in range(terms[node], terms[node + 1]):
            for k in range(starts[term], starts[term + 1]):
                logs[term] += values[sources[k]]
            top = max(top, logs[term])
        for term in range(terms[node], terms[node + 1]):
            total += np.exp(logs[term] - top)
        values[len(leaves) + node] = top + np.log(total)
    return values


def circuit_gradient(values, given, terms, starts, sources):
    slopes, n_leaves = given.copy(), len(values) - len(terms) + 1
    for node in range(len(terms) - 2, -1, -1):
        if values[n_leaves + node] > -np.inf:
            for term in range(terms[node], terms[node + 1]):
                log_share = -values[n_leaves + node]
                for k in range(starts[term], starts[term + 1]):
                    log_share += values[sources[k]]
                slope = slopes[n_leaves + node] * np.exp(log_share)
                for k in range(starts[term], starts[term + 1]):
                    slopes[sources[k]] += slope
    return slopes[:n_leaves].copy()


def numba_op(function, gradient=None):
    """A function that gives a vector, as a PyTensor operation."""
    compiled = numba.njit(function, error_model="numpy")

    class Compiled(pytensor.graph.Op):
        def make_node(self, *inputs):
            return pytensor.graph.Apply(self, list(map(pt.as_tensor, inputs)), [pt.dvector()])

        def perform(self, node, inputs, outputs):
            outputs[0][0] = compiled(*inputs)

        def pullback(self, inputs, outputs, slopes):
            fixed = [pytensor.gradient.DisconnectedType()() for _ in inputs[1:]]
            return [numba_op(gradient)(*outputs, *slopes, *inputs[1:]), *fixed]

        def connection_pattern(self, node):
            return [[n == 0] for n in range(len(node.inputs))]

    pytensor.link.numba.dispatch.numba_funcify.register(Compiled)(lambda *_, **__: compiled)
    return Compiled()


def pt_sum_product(leaves, terms, starts, sources):
    """The leaves, and then for each node of a circuit the log-sum-exp of its terms."""
    return numba_op(circuit_values, circuit_gradient)(leaves, terms - 1, starts - 1, sources - 1)


def scan_along(step, turns, first, sequences, shared):
    """The state after `step(turn, *slices, *state, *shared)` for each turn, along a new first axis."""
    if len(turns) == 0:
        return [pt.as_tensor(values)[None][:0] for values in first]
    history = pytensor.scan(step, [pt.as_tensor(turns), *sequences], first, shared, return_updates=False)
    return history if len(first) > 1 else [history]
