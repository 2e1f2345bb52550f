"""NumPy helpers for the spellings in the tables. The oracle calls them, and generated modules get a copy.

Arrays have any leading axes, which broadcast; a vector argument is the last axis, and a matrix the last two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

Array = Any


def times(a: Array, b: Array) -> Array:
    """a * b, with zero times infinity equal to zero, as in BUGS."""
    with np.errstate(invalid="ignore"):
        return np.where((a == 0) | (b == 0), 0.0, a * b)


def xlogy(a: Array, b: Array) -> Array:
    """a * log(b), which is 0 where a is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(a == 0, 0.0, a * np.log(np.maximum(b, 0)))


def log1mexp(x: Array) -> Array:
    """log(1 - exp(x)), exact near 0 and far from it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(x > -1, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def pick(k: Array, *choices: Array) -> Array:
    """The k-th of the choices, from 1."""
    return np.select([k == n + 1 for n in range(len(choices))], choices)


def element(v: Array, k: Array) -> Array:
    """v[k] along the last axis, from 1."""
    shape = np.broadcast_shapes(v.shape[:-1], np.shape(k))
    index = np.broadcast_to(k, shape).astype(int)[..., None] - 1
    return np.take_along_axis(np.broadcast_to(v, (*shape, v.shape[-1])), index, axis=-1)[..., 0]


def ranked(v: Array, k: Array) -> Array:
    """The k-th smallest."""
    return element(np.sort(v, axis=-1), k)


def interpolate(e: Array, x: Array, y: Array) -> Array:
    """The broken line through (x, y) at e, with its end segments extended."""
    k = np.clip(np.sum(x <= np.expand_dims(e, -1), axis=-1), 1, x.shape[-1] - 1)
    slope = (element(y, k + 1) - element(y, k)) / (element(x, k + 1) - element(x, k))
    return element(y, k) + slope * (e - element(x, k))


def mahalanobis(covariance: Array, v: Array) -> Array:
    return np.sum(v * np.linalg.solve(covariance, v[..., None])[..., 0], axis=-1)


def quadratic(matrix: Array, v: Array) -> Array:
    """v' matrix v."""
    return (v * (matrix @ v[..., None])[..., 0]).sum(axis=-1)


def subsets(w: Array, n: Array) -> Array:
    """The sum, over the subsets of n elements of w, of their products."""
    total, ending = 1.0 * (n == 0), w
    for size in range(1, int(np.max(n)) + 1):
        total = total + (n == size) * ending.sum(axis=-1)
        ending = w * (ending.cumsum(axis=-1) - ending)
    return total


def spectrum(variances: Array, weights: Array, adj: Array, num: Array) -> Array:
    """The eigenvalues of a proper CAR's matrix of weights."""
    m, num = np.ravel(variances), np.ravel(num).astype(int)
    i, j = np.repeat(np.arange(num.size), num), np.ravel(adj).astype(int) - 1
    symmetric = np.zeros((num.size, num.size))
    symmetric[i, j] = np.ravel(weights) * np.sqrt(m[j] / m[i])
    return np.linalg.eigvalsh(symmetric).reshape(np.shape(variances))


def integral(f: Callable[..., Array], a: Array, b: Array) -> Array:
    """By the tanh-sinh rule, halving the step until the result settles."""
    total = estimate = 0.0
    for level in range(13):
        step, earlier = 0.5**level, estimate
        for t in np.arange(-3 + step * (level > 0), 3 + step / 2, step * (1 + (level > 0))):
            share = scipy.special.expit(-np.pi * np.sinh(abs(t)))
            x = np.asarray(a + (b - a) * share if t < 0 else b - (b - a) * share)
            total = total + np.pi * np.cosh(t) * share * (1 - share) * np.where((x == a) | (x == b), 0, f(x))
        estimate = (b - a) * step * total
        if level > 3 and not np.any(abs(estimate - earlier) > 1e-9 * abs(estimate)):
            break
    return estimate


def solution(f: Callable[..., Array], a: Array, b: Array) -> Array:
    """A root between a and b, by bisection; NaN where f has one sign at both."""
    low, high = np.asarray(a, float), np.asarray(b, float)
    sign, has_root = np.sign(f(low)), f(low) * f(high) <= 0
    for _ in range(70):
        middle = np.asarray((low + high) / 2)
        is_beyond = sign * f(middle) > 0
        low, high = np.where(is_beyond, middle, low), np.where(is_beyond, high, middle)
    return np.where(has_root, high, np.nan)


def ode(rates: Callable[..., Array], start: Array, times: Array, t0: Array) -> Array:
    """The states, a row for each time. All the systems are solved as one, an interval at a time."""
    t0, start = np.asarray(t0, float), np.asarray(start, float)
    state, rows = start + 0 * rates(t0, start) * times[..., :1], []
    options = {"method": "LSODA", "rtol": 1e-9, "atol": 1e-11, "t_eval": [1]}
    options |= dict.fromkeys(("lband", "uband"), state.shape[-1] - 1)

    def scaled(share: Array, flat: Array, begin: Array, length: Array) -> Array:
        change = rates(np.asarray(begin + share * length), flat.reshape(state.shape))
        return np.broadcast_to(np.expand_dims(length, -1) * change, state.shape).ravel()

    for end in np.moveaxis(times, -1, 0):
        solved = scipy.integrate.solve_ivp(scaled, (0, 1), state.ravel(), args=(t0, end - t0), **options)
        state, t0 = np.reshape(solved.y, state.shape), end
        rows.append(state)
    return np.stack(rows, axis=-2)


def owner(lengths: Array, k: Array) -> Array:
    """Which of the runs with these lengths holds the k-th item."""
    ends = np.cumsum(lengths, axis=-1)
    if ends.size == ends.shape[-1]:
        return 1 + np.searchsorted(ends.ravel(), k)
    return 1 + np.sum(ends < np.expand_dims(k, -1), axis=-1)


def pieces(adj: Array, num: Array) -> Array:
    """The number of connected pieces of a map, each island being one."""
    adj, num = np.ravel(adj).astype(int), np.ravel(num).astype(int)
    links = (np.ones(adj.size), (np.repeat(np.arange(num.size), num), adj - 1))
    return scipy.sparse.csgraph.connected_components(scipy.sparse.coo_array(links, shape=(num.size, num.size)))[0]


def draw_index(rng: np.random.Generator, log_weights: Array, size: Array) -> Array:
    """A category from 1, with probabilities proportional to exp(log_weights)."""
    return 1 + np.argmax(log_weights + rng.gumbel(size=(*size, log_weights.shape[-1])), axis=-1)


def draw_subset(rng: np.random.Generator, weights: Array, n: Array, size: Array) -> Array:
    """Ones at n places, which are picked one at a time with these weights."""
    waits = rng.exponential(size=(*size, weights.shape[-1])) / weights
    return 1 * (waits.argsort(axis=-1).argsort(axis=-1) < np.expand_dims(n, -1))


def draw_stable(rng: np.random.Generator, a: Array, b: Array, location: Array, scale: Array, size: Array) -> Array:
    return scipy.stats.levy_stable.rvs(a, b, location, scale, size=size, random_state=rng)


def draw_dirichlet(rng: np.random.Generator, alpha: Array, size: Array) -> Array:
    # In logs, as gamma draws with a small shape underflow.
    size = (*size, alpha.shape[-1])
    with np.errstate(divide="ignore"):
        logs = np.log(rng.gamma(alpha + 1.0, size=size)) - rng.exponential(size=size) / alpha
    return scipy.special.softmax(logs, axis=-1)


def draw_normal(rng: np.random.Generator, mean: Array, covariance: Array, size: Array) -> Array:
    noise = rng.standard_normal((*size, covariance.shape[-1], 1))
    return mean + (np.linalg.cholesky(covariance) @ noise)[..., 0]


def draw_student(rng: np.random.Generator, mean: Array, scale: Array, df: Array, size: Array) -> Array:
    return mean + draw_normal(rng, 0, scale, size) / np.sqrt(rng.chisquare(df, size) / df)[..., None]


def draw_wishart(rng: np.random.Generator, df: Array, scale: Array, size: Array) -> Array:
    """By Bartlett's decomposition."""
    n = scale.shape[-1]
    diagonal = np.sqrt(rng.chisquare(np.expand_dims(df, -1) - np.arange(n), (*size, n)))
    triangle = np.tril(rng.standard_normal((*size, n, n)), -1) + diagonal[..., None] * np.eye(n)
    root = np.linalg.cholesky(scale) @ triangle
    return root @ np.swapaxes(root, -1, -2)


def invert(
    log_cdf: Callable[[Array], Array], log_ccdf: Callable[[Array], Array], p: Array, lower: Array, upper: Array
) -> Array:
    """The p-quantile of a distribution that is cut to (lower, upper], by bisection in the nearer tail."""
    with np.errstate(all="ignore"):
        lower, upper = np.maximum(lower, -1e100), np.minimum(upper, 1e100)
        in_upper_tail = log_cdf(lower) > np.log(0.5)
        mass_below = np.logaddexp(np.log1p(-p) + log_cdf(lower), np.log(p) + log_cdf(upper))
        mass_above = np.logaddexp(np.log1p(-p) + log_ccdf(lower), np.log(p) + log_ccdf(upper))
        low, high = np.arcsinh(lower), np.arcsinh(upper)
        for _ in range(90):
            middle = (low + high) / 2
            x = np.sinh(middle)
            too_low = np.where(in_upper_tail, log_ccdf(x) > mass_above, log_cdf(x) < mass_below)
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.sinh(high)


def sparse_product(v: Array, weights: Array, columns: Array, rows: Array) -> Array:
    """The matrix that has these compressed rows, counting from 1, times v."""
    columns, rows = (np.ravel(index).astype(int) - 1 for index in (columns, rows))
    matrix = scipy.sparse.csr_array((np.ravel(weights), columns, rows), shape=(len(rows) - 1, v.shape[-1]))
    return (matrix @ v.T).T


def term_values(values: Array, starts: Array, sources: Array) -> Array:
    """For each term of a circuit, the sum of its sources. Counts from 0, with a row for each node."""
    shape, first = (len(starts) - 1, len(values)), starts[0]
    adding = (np.ones(starts[-1] - first), sources[first : starts[-1]], starts - first)
    return scipy.sparse.csr_array(adding, shape=shape) @ values


def sum_product(leaves: Array, terms: Array, starts: Array, sources: Array) -> Array:
    """The leaves, and then for each node of a circuit the log-sum-exp of its terms."""
    terms, starts, sources = (np.ravel(index).astype(int) - 1 for index in (terms, starts, sources))
    n_leaves, done = leaves.shape[-1], 0
    values = np.zeros((n_leaves + len(terms) - 1, leaves.size // n_leaves))
    values[:n_leaves] = leaves.reshape(-1, n_leaves).T
    needs = np.maximum.accumulate(sources)[starts[terms[1:]] - 1] - n_leaves
    while done < len(needs):
        ready = int(np.searchsorted(needs, done))
        logs = term_values(values, starts[terms[done] : terms[ready] + 1], sources)
        ends = terms[done : ready + 1] - terms[done]
        top = np.maximum(np.maximum.reduceat(logs, ends[:-1]), -1e300)
        shares = np.exp(logs - np.repeat(top, np.diff(ends), axis=0))
        values[n_leaves + done : n_leaves + ready] = top + np.log(term_values(shares, ends, np.arange(len(logs))))
        done = ready
    return values.T.reshape(*leaves.shape[:-1], -1)


def draw_plan(
    rng: np.random.Generator,
    values: Array,
    terms: Array,
    starts: Array,
    sources: Array,
    parents: Array,
    slots: Array,
    size: Array,
) -> Array:
    """Walks down a circuit. Each step picks a term of the node that its parent's term leads to."""
    terms, starts, sources, parents = (np.ravel(index).astype(int) - 1 for index in (terms, starts, sources, parents))
    values, slots, lengths = np.atleast_2d(values).T.copy(), np.ravel(slots).astype(int), np.diff(terms)
    n_leaves, width, done = len(values) - len(lengths), values.shape[1], 0
    shares = np.exp(term_values(values, starts, sources) - np.repeat(values[n_leaves:], lengths, axis=0))
    before = np.zeros_like(shares)
    for place in range(1, lengths.max()):
        at = terms[:-1][lengths > place] + place
        before[at] = before[at - 1] + shares[at - 1]
    chosen, needs = np.zeros((len(parents), *size), int), np.maximum.accumulate(parents)
    while done < len(parents):
        now = slice(done, done := int(np.searchsorted(needs, done)))
        slot = slots[now, None]
        node = (sources[starts[chosen[parents[now]]] + slot] if now.start else slot - 1) - n_leaves
        term, last, share = terms[node], terms[node + 1] - 1, rng.random(chosen[now].shape)
        for power in reversed(range(int((last - term).max()).bit_length())):
            further = np.minimum(term + 2**power, last)
            term = np.where(before.take(further * width + np.arange(width)) <= share, further, term)
        chosen[now] = term
    return chosen.T + 1
