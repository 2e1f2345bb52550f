"""The table of functions.

A function has a spelling in a target, or a formula in other functions, or both; the spelling wins. Spellings hold
their arguments as `{0}`, `{1}`, and NumPy's also serve the oracle, with the names in `numerics`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from bugs2x.reading.syntax import Dialect

Result = Literal["real", "nonnegative", "binary", "integer", "like"]


@dataclass(frozen=True)
class Function:
    name: str
    signature: str
    """The arguments as a BUGS call has them, `[]` marking a vector and `[,]` a matrix."""
    formula: str = ""
    stan: str = ""
    numpy: str = ""
    pytensor: str = ""
    """By default NumPy's spelling with `pt.` for `np.`."""
    result: Result = "real"
    """`like` is an integer if the arguments are."""
    rank: int = 0
    """Of the result, which has the leading extents of the first argument."""
    only: Dialect | Literal["internal"] | None = None
    jumps: bool = False
    stan_vectorises: bool = True
    shape: str = ""
    """The extents of the result, where they are not the first argument's."""

    @property
    def parameters(self) -> list[str]:
        return [word.partition("[")[0] for word in self.signature.split()]

    @property
    def ranks(self) -> list[int]:
        return [word.count("[") + word.count(",") for word in self.signature.split()]

    @property
    def is_macro(self) -> bool:
        """An array function that is written out in its formula as soon as it is called."""
        return bool(self.formula) and any(self.ranks) and not self.numpy and not self.stan


def _unary(name: str, stan: str = "", numpy: str = "", pytensor: str = "", result: Result = "real") -> Function:
    spellings = (stan or name, numpy or f"np.{name}", pytensor)
    stan, numpy, pytensor = (f"{spelling}({{0}})" if spelling else "" for spelling in spellings)
    return Function(name, "x", "", stan, numpy, pytensor, result)


def _reduction(name: str, result: Result) -> Function:
    return Function(name, "v[]", "", f"{name}({{0}})", f"np.{name}({{0}}, axis=-1)", result=result)


def _comparison(symbol: str, numpy: str) -> Function:
    return Function(symbol, "a b", numpy=f"np.{numpy}({{0}}, {{1}})", result="binary", only="jags", jumps=True)


_BOTH = (
    Function("+", "a b", numpy="np.add({0}, {1})", result="like"),
    Function("-", "a b", numpy="np.subtract({0}, {1})", result="like"),
    Function("*", "a b", numpy="times({0}, {1})", result="like"),
    Function("/", "a b", numpy="np.divide({0}, {1})"),
    Function("neg", "x", numpy="np.negative({0})", result="like"),
    Function("pow", "a b", "a^b"),
    _unary("abs", result="like"),
    _unary("exp", result="nonnegative"),
    _unary("sqrt", result="nonnegative"),
    *(_unary(name) for name in ("log", "sin", "cos", "tan", "sinh", "cosh", "tanh")),
    *(_unary(f"arc{name}", f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")),
    _unary("logit", numpy="scipy.special.logit", pytensor="pm.math.logit"),
    _unary("ilogit", "inv_logit", "scipy.special.expit", "pm.math.invlogit", "nonnegative"),
    _unary("phi", "Phi", "scipy.special.ndtr", "pm.math.invprobit", "nonnegative"),
    _unary("probit", "inv_Phi", "scipy.special.ndtri", "pm.math.probit"),
    _unary("loggam", "lgamma", "scipy.special.gammaln", "pt.gammaln"),
    Function("cloglog", "p", "log(-log1m(p))"),
    Function("icloglog", "x", "-expm1(-exp(x))", "inv_cloglog({0})", result="nonnegative"),
    Function("logfact", "x", "loggam(x + 1)"),
    Function("step", "x", "x >= 0", result="binary", jumps=True),
    Function("equals", "a b", "abs(a - b) < 1.0E-12", result="binary", jumps=True),
    Function("round", "x", "floor(x + 0.5)", jumps=True),
    Function("trunc", "x", "", "trunc({0})", "np.trunc({0})", jumps=True),
    *(_reduction(name, "like") for name in ("sum", "max", "min")),
    _reduction("prod", "real"),
    _reduction("mean", "real"),
    Function("sd", "v[]", "", "sd({0})", "np.std({0}, axis=-1, ddof=1)", result="nonnegative"),
    Function("inprod", "a[] b[]", "sum(a * b)"),
    Function("sort", "v[]", "", "sort_asc({0})", "np.sort({0}, axis=-1)", rank=1),
    Function("inverse", "M[,]", "", "inverse({0})", "np.linalg.inv({0})", rank=2),
    Function("logdet", "M[,]", "", "log_determinant({0})", "np.linalg.slogdet({0})[1]"),
    Function(
        "interp.lin",
        "e x[] y[]",
        "",
        "interpolate({0}, {1}, {2})",
        "interpolate({0}, {1}, {2})",
        "pt_interpolate({0}, {1}, {2})",
    ),
)

_OPENBUGS = (
    Function("ranked", "v[] k", "", "sort_asc({0})[{1}]", "ranked({0}, {1})", "pt_ranked({0}, {1})", only="openbugs"),
    Function("rank", "v[] i", "sum(v <= v[i])", only="openbugs"),
    Function(
        "gammap",
        "a x",
        "",
        "gamma_p({0}, {1})",
        "scipy.special.gammainc({0}, {1})",
        "pt.gammainc({0}, {1})",
        only="openbugs",
    ),
    Function("geometric.mean", "v[]", "exp(mean(log(v)))", only="openbugs"),
    Function("cut", "x", "x", result="like", only="openbugs"),
    Function("min.bound", "C[] adj[] num[] M[]", "1 / min(spectrum(M, C, adj, num))", only="openbugs"),
    Function("max.bound", "C[] adj[] num[] M[]", "1 / max(spectrum(M, C, adj, num))", only="openbugs"),
    Function(
        "eigen.vals",
        "M[,]",
        "",
        "eigenvalues_sym({0})",
        "np.linalg.eigvalsh({0})",
        "pt.linalg.eigh({0})[0]",
        rank=1,
        only="openbugs",
    ),
)

_JAGS = (
    Function("^", "a b", numpy="np.float_power({0}, {1})", only="jags"),
    _comparison("<", "less"),
    _comparison("<=", "less_equal"),
    _comparison(">", "greater"),
    _comparison(">=", "greater_equal"),
    _comparison("==", "equal"),
    _comparison("!=", "not_equal"),
    _comparison("&&", "logical_and"),
    _comparison("||", "logical_or"),
    Function("ifelse", "c a b", numpy="np.where({0}, {1}, {2})", result="like", only="jags"),
    Function(
        "mexp", "M[,]", "", "matrix_exp({0})", "scipy.linalg.expm({0})", "pt.linalg.expm({0})", rank=2, only="jags"
    ),
    Function("t", "M[,]", "over(j, 1, ncol(M), i, 1, length(M), M[i, j])", only="jags"),
    Function(
        "rep", "v[] times", "over(k, 1, length(v) * times, v[k - length(v) * quotient(k - 1, length(v))])", only="jags"
    ),
)


def _internal(
    name: str,
    signature: str,
    formula: str = "",
    stan: str = "",
    numpy: str = "",
    pytensor: str = "",
    result: Result = "real",
    *,
    rank: int = 0,
    scalar: bool = False,
) -> Function:
    jumps = name in ("floor", "rint")
    return Function(name, signature, formula, stan, numpy, pytensor, result, rank, "internal", jumps, not scalar)


_INTERNAL = (
    _internal("not", "c", "c == 0", result="binary"),
    Function("equals.roughly", "a b", "abs(a - b) < 1.0E-6", result="binary", only="internal", jumps=True),
    _internal("pi", "", stan="pi()", numpy="np.pi", pytensor="np.pi", result="nonnegative"),
    _internal("floor", "x", stan="floor({0})", numpy="np.floor({0})"),
    _internal(
        "rint",
        "x",
        "floor(x + 0.5) - (x + 0.5 == 2 * floor(x / 2) + 1)",
        numpy="np.rint({0})",
        pytensor="pt.round({0})",
    ),
    # A real that is whole up to rounding, as an integer.
    _internal("int", "x", numpy="np.rint({0})", result="integer"),
    _internal("quotient", "a b", "int(trunc(a / b))", result="integer"),
    _internal("max2", "a b", stan="fmax({0}, {1})", numpy="np.maximum({0}, {1})", result="like"),
    _internal("min2", "a b", stan="fmin({0}, {1})", numpy="np.minimum({0}, {1})", result="like"),
    # The k-th of the arguments that follow.
    _internal("pick", "k", numpy="pick({all})", pytensor="pt_pick({all})", result="like"),
    # The number of the row, from 1, in the domain of the statement.
    _internal("row", "", result="integer"),
    # A precision that is known by its standard deviation.
    _internal("precision", "s", "s^-2", result="nonnegative"),
    _internal("inv.sqrt", "x", "1 / sqrt(x)", "inv_sqrt({0})", result="nonnegative"),
    _internal("log1p", "x", stan="log1p({0})", numpy="np.log1p({0})"),
    _internal("log1m", "x", "log1p(-x)", "log1m({0})"),
    _internal("expm1", "x", stan="expm1({0})", numpy="np.expm1({0})"),
    _internal("log1mexp", "x", "log(-expm1(x))", "log1m_exp({0})", "log1mexp({0})", "pt.log1mexp({0})"),
    _internal("log1pexp", "x", "", "log1p_exp({0})", "np.logaddexp(0, {0})", "pt.softplus({0})"),
    _internal("logilogit", "x", "-log1pexp(-x)", "log_inv_logit({0})"),
    _internal("logdiffexp", "a b", "a + log1mexp(b - a)", "log_diff_exp({0}, {1})"),
    # The same, where the difference may be nothing.
    _internal(
        "logdiffexp.safe",
        "a b",
        "ifelse(b < a, a + log1mexp(ifelse(b < a, b - a, -1)), -inf)",
        "log_diff_exp_safe({0}, {1})",
        scalar=True,
    ),
    _internal(
        "logphi",
        "x",
        stan="std_normal_lcdf({0})",
        numpy="scipy.special.log_ndtr({0})",
        pytensor="pm.logcdf(pm.Normal.dist(), {0})",
        scalar=True,
    ),
    _internal("logchoose", "n k", "loggam(n + 1) - loggam(k + 1) - loggam(n - k + 1)", "lchoose({0}, {1})"),
    _internal("logbeta", "a b", "loggam(a) + loggam(b) - loggam(a + b)", "lbeta({0}, {1})"),
    _internal("gammaq", "a x", "", "gamma_q({0}, {1})", "scipy.special.gammaincc({0}, {1})", "pt.gammaincc({0}, {1})"),
    _internal(
        "betap",
        "a b x",
        stan="beta_cdf({2} | {0}, {1})",  # inc_beta works out slow gradients for a and b even where they are data
        numpy="scipy.special.betainc({0}, {1}, {2})",
        pytensor="pt.betainc({0}, {1}, {2})",
        scalar=True,
    ),
    _internal(
        "besselk",
        "n x",
        stan="modified_bessel_second_kind({0}, {1})",
        numpy="scipy.special.kv({0}, {1})",
        pytensor="pt.kv({0}, {1})",
        scalar=True,
    ),
    # a * b and a * log(b), which are 0 at a = 0 whatever b is, and whose gradients are never NaN.
    _internal("times", "a b", "ifelse(a == 0, 0, a * b)", numpy="times({0}, {1})", pytensor="pt_times({0}, {1})"),
    _internal("xlogy", "a b", "", "xlogy({0}, {1})", "xlogy({0}, {1})", "pt_xlogy({0}, {1})", scalar=True),
    _internal(
        "logsumexp",
        "v[]",
        stan="log_sum_exp({0})",
        numpy="scipy.special.logsumexp({0}, axis=-1)",
        pytensor="pt_logsumexp({0})",
    ),
    # The same, where every term may be impossible.
    _internal("logsumexp.safe", "v[]", "logsumexp(v)", "log_sum_exp_safe({0})"),
    _internal("softmax", "v[]", stan="softmax({0})", rank=1),
    _internal("cholesky", "M[,]", stan="cholesky_decompose({0})", numpy="np.linalg.cholesky({0})", rank=2),
    _internal(
        "quadratic",
        "M[,] v[]",
        "sum(over(i, 1, length(v), v[i] * sum(over(j, 1, length(v), M[i, j] * v[j]))))",
        "quad_form({0}, {1})",
        "quadratic({0}, {1})",
        "quadratic({0}, {1})",
    ),
    # A number below 1, which stands in for larger ones in a branch that is not taken.
    _internal("inside", "x", "ifelse(x < 1, x, 0)"),
    # The sum, over the subsets of n elements, of their products.
    _internal("subsets", "w[] n", "", "subsets({0}, {1})", "subsets({0}, {1})", "subsets({0}, {1})"),
    # The eigenvalues of a proper CAR's matrix of weights.
    _internal("spectrum", "M[] C[] adj[] num[]", "", "spectrum({all})", "spectrum({all})", rank=1),
    # The functionals take a function as an array over a counter that runs from 1 to 1. In it, `dummy(counter, 0)` is
    # the variable of integration, and `dummy(counter, k)` the k-th state of an ODE.
    _internal("dummy", "counter k", numpy="dummy"),
    _internal("integral", "f[] a b", numpy="integral({all})"),
    _internal("solution", "f[] a b", numpy="solution({all})"),
    Function(
        "ode",
        "f[,] start[] times[] t0",
        numpy="ode({all})",
        rank=2,
        only="internal",
        shape="length(times) length(start)",
    ),
    Function(
        "sparse.product",
        "v[] weights[] columns[] rows[]",
        "",
        "sparse_product({all})",
        "sparse_product({all})",
        "pt_sparse_product({all})",
        rank=1,
        only="internal",
        shape="length(rows)-1",
    ),
    Function(
        "sum.product",
        "leaves[] terms[] starts[] sources[]",
        "",
        "sum_product({all})",
        "sum_product({all})",
        "pt_sum_product({all})",
        rank=1,
        only="internal",
        shape="length(leaves)+length(terms)-1",
    ),
    _internal(
        "mahalanobis",
        "V[,] v[]",
        stan="dot_product({1}, mdivide_left_spd({0}, {1}))",
        numpy="mahalanobis({0}, {1})",
        pytensor="pt_mahalanobis({0}, {1})",
    ),
    _internal("row.of", "M[,] i", "over(j, 1, ncol(M), M[i, j])"),
    _internal("ranks", "v[]", "over(i, 1, length(v), sum(v < v[i]) + sum(over(j, 1, i, v[j] == v[i])))"),
    _internal("places", "r[]", "over(i, 1, length(r), sum(over(j, 1, length(r), j * (r[j] == i))))"),
    _internal("rep.each", "v[] n[]", "over(k, 1, sum(n), v[owner(n, k)])"),
    # Which run holds the k-th item, of runs that have the lengths n.
    _internal("owner", "n[] k", "", "owner({0}, {1})", "owner({0}, {1})", result="integer"),
    # The number of connected pieces of a map.
    _internal("pieces", "adj[] num[]", "", "pieces({0}, {1})", "pieces({0}, {1})", result="integer"),
)

FUNCTIONS = {function.name: function for function in (*_BOTH, *_OPENBUGS, *_JAGS, *_INTERNAL)}
ALIASES = {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}
REDUCTIONS = {"sum": 0.0, "prod": 1.0, "max": float("-inf"), "min": float("inf"), "logsumexp": float("-inf")}
"""Each with its value on no elements."""
FUNCTIONALS = ("integral", "solution", "ode")
INTEGER_ARGUMENTS = {
    "ranked": (1,),
    "pick": (0,),
    "owner": (0, 1),
    "pieces": (0, 1),
    "besselk": (0,),
    "subsets": (1,),
    "spectrum": (2, 3),
    "sparse.product": (2, 3),
    "sum.product": (1, 2, 3),
}
