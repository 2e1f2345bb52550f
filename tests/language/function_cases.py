"""Expressions with known values. A number in braces may be replaced by a random node that has that value."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special, stats

M = np.array([[2.0, 0.5], [0.5, 1.0]])
A = np.array([[1.0, 2, 3], [4, 5, 6]])
ARRAYS = {
    "v": [30, 10, 20, 10],
    "gx": [1, 2, 4],
    "gy": [10, 20, 0],
    "M": M,
    "A": A,
    "upper": [[2, 0.5], [9, 1]],
    "adj": [2, 1, 3, 2],
    "num": [1, 2, 1],
    "ones3": [1, 1, 1],
    "ones4": [1, 1, 1, 1],
}


class Value(NamedTuple):
    dialect: str
    expression: str
    expected: Any

    def __str__(self):
        return f"{self.dialect}: {self.expression}"


_SMOOTH = ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan", "arcsinh")
_BOTH = {
    **{f"{name}({{0.3}})": getattr(np, name)(0.3) for name in (*_SMOOTH, "arctanh")},
    "arccosh({1.3})": math.acosh(1.3),
    "abs({-2})": 2,
    "logit({0.2})": math.log(0.25),
    "ilogit({0.3})": special.expit(0.3),
    "cloglog({0.2})": math.log(-math.log(0.8)),
    "icloglog({0.3})": 1 - math.exp(-math.exp(0.3)),
    "phi({0.3})": stats.norm.cdf(0.3),
    "loggam({2.5})": math.lgamma(2.5),
    "{1} / 2 + 3 * 2 - 1": 5.5,
    "step({0})": 1,
    "step({-1.0E-12})": 0,
    "round({2.5})": 3,
    "round({-2.5})": -2,
    "trunc({-1.7})": -1,
    "equals({1}, 1.0001)": 0,
    "pow({-2}, 3)": -8,
    "pow({0}, 0)": 1,
    "{0} * log({0})": 0,
    "max({1}, 2) - min({3}, 5)": -1,
    "sum(A[,]) + prod(gx[]) * {1}": 29,
    "mean(v[]) * {1}": 17.5,
    "sd(gy[]) * {1}": 10,
    "inprod(gx[], gy[]) * {1}": 50,
    "sort(v[])": [10, 10, 20, 30],
    "inverse(M[,])": np.linalg.inv(M),
    "logdet(M[,])": math.log(1.75),
    "interp.lin({3}, gx[], gy[])": 10,
}
_OPENBUGS = {
    "v[5/2]": 10,
    "equals({1}, 1.0000001)": 1,
    "logfact({3.7})": math.log(6),
    "rank(v[], 2)": 2,
    "rank(v[], 1)": 4,
    "ranked(v[], 3)": 20,
    "interp.lin({0}, gx[], gy[])": 0,
    "gammap(2, {3})": stats.gamma(2).cdf(3),
    "geometric.mean(gx[])": 2,
    "eigen.vals(M[,])": np.linalg.eigvalsh(M),
    "inverse(upper[,])": np.linalg.inv(M),
    "logdet(upper[,])": math.log(1.75),
    "min.bound(ones4[], adj[], num[], ones3[])": -(0.5**0.5),
    "max.bound(ones4[], adj[], num[], ones3[])": 0.5**0.5,
}
_JAGS = {
    **{f"a{name}({{0.3}})": getattr(np, f"arc{name}")(0.3) for name in ("sin", "cos", "tan", "sinh", "tanh")},
    "acosh({1.3})": math.acosh(1.3),
    "-{2}^2": -4,
    "{2}^-1": 0.5,
    "{2}^3^2": 512,
    "1+1:3": [2, 3, 4],
    "c({1} < 1, {1} <= 1, {1} > 1, {1} >= 1, {1} == 1, {1} != 1)": [0, 1, 0, 1, 1, 0],
    "c({2} && 3, {0} && 3, {0} || 3, {0} || 0)": [1, 0, 1, 0],
    "equals({1}, 1.0000001)": 0,
    "ifelse({-0.5}, 1, 2)": 1,
    "ifelse(v > {15}, v, 0)": [30, 0, 20, 0],
    "logfact({3.7})": math.lgamma(4.7),
    "probit({0.2})": stats.norm.ppf(0.2),
    "max(gx, gy, {3})": 20,
    "min(gx, {0.5})": 0.5,
    "sum(gx, gy, {1})": 38,
    "rank(v * {1})": [4, 1, 3, 2],
    "order(v * {1})": [2, 4, 3, 1],
    "interp.lin({0}, gx, gy)": 10,
    "interp.lin({9}, gx, gy)": 0,
    "v[c(3, 1, 3)]": [20, 30, 20],
    "c(A, {7})": [1, 4, 2, 5, 3, 6, 7],
    "rep(gx, 2)": [1, 2, 4, 1, 2, 4],
    "rep(gy, num)": [10, 20, 20, 0],
    "c(dim(A), length(A[1, ]))": [2, 3, 3],
    "M %*% A * {1}": M @ A,
    "t(A * {1})": A.T,
    "gx %*% gy": 50,
    "mexp(M * {1})": linalg.expm(M),
    "dnorm({2}, 1, 4)": stats.norm(1, 0.5).pdf(2),
    "pnorm({2}, 1, 4)": stats.norm(1, 0.5).cdf(2),
    "qnorm({0.2}, 1, 4)": stats.norm(1, 0.5).ppf(0.2),
    "pbin(2, {0.3}, 5)": stats.binom(5, 0.3).cdf(2),
    "qgamma({0.2}, 2, 4)": stats.gamma(2, scale=0.25).ppf(0.2),
    "logdensity.mnorm(gx[1:2] * {1}, num[2:3], M)": stats.multivariate_normal([2, 1], np.linalg.inv(M)).logpdf([1, 2]),
}

VALUES = [
    Value(dialect, *pair)
    for dialect, own in (("openbugs", _OPENBUGS), ("jags", _JAGS))
    for pair in (_BOTH | own).items()
]
