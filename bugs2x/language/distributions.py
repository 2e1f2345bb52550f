"""The table of distributions.

Formulas are in JAGS's syntax over `x` and the arguments, with the functions of `functions` and a few more words:
`over(k, lower, upper, body)` makes an array, and `logpdf(x, dnorm(0, 1))`, `logcdf`, `logccdf` and `rng` borrow from
another entry. `docs/adding-a-distribution.md` goes through the fields.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bugs2x.reading.syntax import Dialect

Constraint = Literal["", "simplex", "covariance", "zero sum"]


@dataclass(frozen=True)
class Distribution:
    name: str
    signature: str
    """Arguments as for a Function, each with its domain after a colon, from DOMAINS."""
    logpdf: str = ""
    """Within the support."""
    lower: str = "-inf"
    upper: str = "inf"
    logcdf: str = ""
    logccdf: str = ""
    """log P(X > x). Either tail follows from the other, and for a finite support both follow from the density."""
    quantile: str = ""
    """Over `u`."""
    start: str = ""
    """A typical value, from which a sampler may start."""
    draw: str = ""
    """A generator in terms of others. With neither this nor a spelling, draws come from inverting the CDF."""
    stan: str = ""
    stan_rng: str = ""
    """Where Stan's generator is not spelt like its density."""
    pymc: str = ""
    """The class and its arguments, with `key == value` for a keyword."""
    numpy: str = ""
    """A method of `numpy.random.Generator`, or a `draw_` function of `numerics`."""
    note: str = ""
    """What a reader of the generated program has to know about the arguments."""
    same_as: str = ""
    """Another entry, which replaces this one as the model is read."""
    value: str = ""
    """For an observable function: what it computes. Observed, it is a constraint."""
    where: dict[str, str] = field(default_factory=dict, hash=False)
    """Named parts of the formulas."""
    discrete: bool = False
    shape: str = ""
    """The extents of a value that is an array."""
    constraint: Constraint = ""
    lengths_match: bool = True
    """Whether all the extents of its array arguments are equal."""
    aliases: tuple[str, ...] = ()
    requires: tuple[tuple[str, str], ...] = ()
    """Conditions that tie the arguments together, each with what it means."""
    free: str = ""
    """Under a zero sum, the condition on the `k`-th element for not being fixed at 0."""
    kernel: str = ""
    """For a Gaussian field, the correlation at the distance `d` > 0."""
    only: Dialect | Literal["internal"] | None = None
    module: str = ""
    """The JAGS module that has it."""

    @property
    def parameters(self) -> list[str]:
        return [word.partition(":")[0].partition("[")[0] for word in self.signature.split()]

    @property
    def ranks(self) -> list[int]:
        return [word.count("[") + word.count(",") for word in self.signature.split()]

    @property
    def domains(self) -> list[str]:
        return [word.partition(":")[2] for word in self.signature.split()]

    @property
    def rank(self) -> int:
        return len(self.shape.split())

    @property
    def takes_integers(self) -> list[bool]:
        return [domain in ("n", "index") for domain in self.domains]

    @property
    def has_generator(self) -> bool:
        return bool(self.draw or self.numpy or self.value) or (not self.rank and self.logpdf != "0")

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(word.partition(':')[0] for word in self.signature.split())})"


DOMAINS = {
    "+": ("x > 0", "positive"),
    "0+": ("x >= 0", "zero or more"),
    "p": ("x >= 0 && x <= 1", "a probability"),
    "n": ("x >= 0", "a count"),
    "index": ("x >= 1", "an index"),
}
"""The condition on an argument, and its name. A count is an integer as well."""

D = Distribution

_CONTINUOUS = (
    D(
        "dnorm",
        "mu tau:+",
        "(log(tau / (2 * pi)) - tau * (x - mu)^2) / 2",
        logcdf="logphi((x - mu) / sigma(tau))",
        logccdf="logphi((mu - x) / sigma(tau))",
        quantile="mu + sigma(tau) * probit(u)",
        start="mu",
        stan="normal(mu, sigma(tau))",
        pymc="Normal(mu == mu, sigma == sigma(tau))",
        numpy="normal(mu, sigma(tau))",
        note="dnorm takes a precision, {target} an sd",
    ),
    D(
        "dlnorm",
        "mu tau:+",
        "logpdf(log(x), dnorm(mu, tau)) - log(x)",
        lower="0",
        logcdf="logphi((log(x) - mu) / sigma(tau))",
        logccdf="logphi((mu - log(x)) / sigma(tau))",
        quantile="exp(mu + sigma(tau) * probit(u))",
        start="exp(mu)",
        stan="lognormal(mu, sigma(tau))",
        pymc="LogNormal(mu == mu, sigma == sigma(tau))",
        numpy="lognormal(mu, sigma(tau))",
        note="dlnorm takes a precision, {target} an sd",
    ),
    D(
        "dt",
        "mu tau:+ k:+",
        "log(tau / k) / 2 - logbeta(k / 2, 0.5) - (k + 1) / 2 * log1p(tau * (x - mu)^2 / k)",
        logcdf="ifelse(x < mu, log(tail), log1m(tail))",
        logccdf="ifelse(x > mu, log(tail), log1m(tail))",
        where={"tail": "betap(k / 2, 0.5, k / (k + tau * (x - mu)^2 + 1.0E-14)) / 2"},
        start="mu",
        draw="mu + sigma(tau) * rng(dnorm(0, 1)) / sqrt(rng(dchisqr(k)) / k)",
        stan="student_t(k, mu, sigma(tau))",
        pymc="StudentT(nu == k, mu == mu, sigma == sigma(tau))",
        note="dt takes a precision, {target} a scale, after the degrees of freedom",
    ),
    D(
        "dlogis",
        "mu tau:+",
        "log(tau) + logilogit(z) + logilogit(-z)",
        logcdf="logilogit(z)",
        logccdf="logilogit(-z)",
        where={"z": "tau * (x - mu)"},
        quantile="mu + logit(u) / tau",
        start="mu",
        stan="logistic(mu, 1 / tau)",
        pymc="Logistic(mu == mu, s == 1 / tau)",
        numpy="logistic(mu, 1 / tau)",
        note="dlogis takes 1 / scale",
    ),
    D(
        "ddexp",
        "mu tau:+",
        "log(tau / 2) - tau * abs(x - mu)",
        logcdf="ifelse(x < mu, tail, log1mexp(tail))",
        logccdf="ifelse(x > mu, tail, log1mexp(tail))",
        where={"tail": "-log(2) - tau * abs(x - mu)"},
        quantile="mu + ifelse(u < 0.5, log(2 * u), -log(2 - 2 * u)) / tau",
        start="mu",
        stan="double_exponential(mu, 1 / tau)",
        pymc="Laplace(mu == mu, b == 1 / tau)",
        numpy="laplace(mu, 1 / tau)",
        note="ddexp takes 1 / scale",
    ),
    D(
        "dgamma",
        "r:+ lambda:+",
        "r * log(lambda) + xlogy(r - 1, x) - lambda * x - loggam(r)",
        lower="0",
        logcdf="log(gammap(r, lambda * x))",
        logccdf="log(gammaq(r, lambda * x))",
        start="ifelse(r > 1, r / lambda, min2(r / lambda, 1))",
        stan="gamma(r, lambda)",
        pymc="Gamma(alpha == r, beta == lambda)",
        numpy="gamma(r, 1 / lambda)",
    ),
    D(
        "dexp",
        "lambda:+",
        "log(lambda) - lambda * x",
        lower="0",
        logccdf="-lambda * x",
        quantile="-log1m(u) / lambda",
        start="min2(1 / lambda, 1)",
        stan="exponential(lambda)",
        pymc="Exponential(lam == lambda)",
        numpy="exponential(1 / lambda)",
    ),
    D(
        "dchisqr",
        "k:+",
        "logpdf(x, dgamma(k / 2, 0.5))",
        lower="0",
        logcdf="log(gammap(k / 2, x / 2))",
        logccdf="log(gammaq(k / 2, x / 2))",
        start="k",
        stan="chi_square(k)",
        pymc="ChiSquared(nu == k)",
        numpy="chisquare(k)",
        aliases=("dchisq",),
    ),
    D(
        "dweib",
        "v:+ lambda:+",
        "log(v * lambda) + xlogy(v - 1, x) - lambda * x^v",
        lower="0",
        logccdf="-lambda * x^v",
        quantile="(-log1m(u) / lambda)^(1 / v)",
        start="lambda^(-1 / v)",
        draw="rng(dexp(lambda))^(1 / v)",
        stan="weibull(v, lambda^(-1 / v))",
        pymc="Weibull(alpha == v, beta == lambda^(-1 / v))",
        note="dweib takes a rate, {target} a scale",
        aliases=("dweibull",),
    ),
    D(
        "dggamma",
        "r:+ lambda:+ b:+",
        "log(b) + b * r * log(lambda) + xlogy(b * r - 1, x) - (lambda * x)^b - loggam(r)",
        lower="0",
        logcdf="log(gammap(r, (lambda * x)^b))",
        logccdf="log(gammaq(r, (lambda * x)^b))",
        start="r^(1 / b) / lambda",
        draw="rng(dgamma(r, 1))^(1 / b) / lambda",
        aliases=("dgen.gamma",),
    ),
    D(
        "dpar",
        "alpha:+ c:+",
        "log(alpha) + alpha * log(c) - (alpha + 1) * log(x)",
        lower="c",
        logccdf="alpha * log(c / x)",
        quantile="c * (1 - u)^(-1 / alpha)",
        start="c * 2^(1 / alpha)",
        draw="c * exp(rng(dexp(alpha)))",
        stan="pareto(c, alpha)",
        pymc="Pareto(alpha == alpha, m == c)",
        note="dpar takes the shape first and the minimum second",
    ),
    D(
        "dbeta",
        "a:+ b:+",
        "xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - logbeta(a, b)",
        lower="0",
        upper="1",
        logcdf="log(betap(a, b, x))",
        logccdf="log(betap(b, a, 1 - x))",
        start="a / (a + b)",
        stan="beta(a, b)",
        pymc="Beta(alpha == a, beta == b)",
        numpy="beta(a, b)",
    ),
    D(
        "dunif",
        "a b",
        "-log(b - a)",
        lower="a",
        upper="b",
        logcdf="log((x - a) / (b - a))",
        logccdf="log((b - x) / (b - a))",
        quantile="a + u * (b - a)",
        start="ifelse(a < 1 && a >= 0, min2((a + b) / 2, a + 2), (a + b) / 2)",
        stan="uniform(a, b)",
        pymc="Uniform(lower == a, upper == b)",
        numpy="uniform(a, b)",
    ),
    D("dflat", "", "0", start="0", pymc="Flat()", only="openbugs"),
    D("dloglik", "l", "l", only="openbugs"),
    D(
        "dstable",
        "alpha:+ beta location scale:+",
        stan_rng="stable(alpha, beta, location, scale)",
        numpy="draw_stable(alpha, beta, location, scale)",
        only="openbugs",
    ),
    D(
        "df",
        "n:+ m:+ mu tau:+",
        "log(tau) / 2 + n / 2 * log(n / m) + xlogy(n / 2 - 1, z) - (n + m) / 2 * log1p(n * z / m)"
        " - logbeta(n / 2, m / 2)",
        lower="mu",
        logcdf="log(betap(n / 2, m / 2, n * z / (n * z + m)))",
        logccdf="log(betap(m / 2, n / 2, m / (n * z + m)))",
        where={"z": "sqrt(tau) * (x - mu)"},
        start="mu + sigma(tau)",
        draw="mu + sigma(tau) * rng(dchisqr(n)) / n / (rng(dchisqr(m)) / m)",
    ),
    D(
        "dgev",
        "mu sigma:+ eta",
        "-log(sigma) - (1 + eta) * y - exp(-y)",
        lower="ifelse(eta > 0, mu - sigma / eta, -inf)",
        upper="ifelse(eta < 0, mu - sigma / eta, inf)",
        logcdf="-exp(-y)",
        where={"z": "(x - mu) / sigma", "y": "ifelse(eta == 0, z, log1p(max2(eta * z, -1)) / (eta + (eta == 0)))"},
        start="mu",
        only="openbugs",
    ),
    D(
        "dgpar",
        "mu sigma:+ eta",
        "-log(sigma) - (1 + eta) * y",
        lower="mu",
        upper="ifelse(eta < 0, mu - sigma / eta, inf)",
        logccdf="-y",
        where={"z": "(x - mu) / sigma", "y": "ifelse(eta == 0, z, log1p(max2(eta * z, -1)) / (eta + (eta == 0)))"},
        start="mu + sigma / 2",
        only="openbugs",
    ),
    D(
        "dtrap",
        "a b c d",
        "log(height * ifelse(x < b, (x - a) / (b - a), ifelse(x > c, (d - x) / (d - c), 1)))",
        lower="a",
        upper="d",
        logcdf="log(ifelse(x < b, height * (x - a)^2 / (2 * (b - a)),"
        " ifelse(x > c, 1 - height * (d - x)^2 / (2 * (d - c)), height * (x - (a + b) / 2))))",
        where={"height": "2 / (d + c - a - b)"},
        start="(b + c) / 2",
        only="openbugs",
    ),
    D(
        # The integral over the denominator s, by the trapezium rule in asinh of its standardised logarithm.
        "dnt",
        "mu tau:+ k:+",
        "logsumexp(over(j, -60, 60, log(tau) / 2 + log(s) + logpdf(t * s, dnorm(delta, 1)) + weight))",
        logcdf="ifelse(t < delta, tail, log1mexp(tail))",
        logccdf="ifelse(t < delta, log1mexp(tail), tail)",
        where={
            "tail": "logsumexp(over(j, -60, 60, logphi(ifelse(t < delta, 1, -1) * (t * s - delta)) + weight))",
            "t": "x * sqrt(tau)",
            "delta": "mu * sqrt(tau)",
            "mode": "(t * delta + sqrt((t * delta)^2 + 4 * (k + t^2) * (k + 1))) / (2 * (k + t^2))",
            "width": "inv.sqrt((k + t^2) * mode^2 + k + 1)",
            "s": "mode * exp(width * sinh(j / 14))",
            "weight": "log(2 * width * cosh(j / 14) / 14) + k / 2 * log(k * s^2 / 2) - k * s^2 / 2 - loggam(k / 2)",
        },
        start="mu",
        draw="rng(dnorm(mu, tau)) / sqrt(rng(dchisqr(k)) / k)",
        only="jags",
    ),
    D(
        # A Poisson mixture of central ones, over the terms that matter; a broad peak is summed in strides.
        "dnchisqr",
        "k:+ delta:0+",
        "log(stride) + logsumexp(over(j, 0, 120, logpdf(n, dpois(delta / 2)) + logpdf(x, dchisqr(k + 2 * n))))",
        lower="0",
        logcdf="logsumexp(over(j, 0, 120, logpdf(m, dpois(delta / 2)) + log(gap * gammap(k / 2 + m, x / 2))))",
        where={
            "peak": "(sqrt(k^2 + 4 * delta * x) - k) / 4",
            "stride": "1 + floor(sqrt(abs(peak)) / 5)",
            "n": "max2(0, floor(peak) - 60 * stride) + j * stride",
            "gap": "1 + floor(sqrt(delta / 2) / 5)",
            "m": "max2(0, floor(delta / 2) - 60 * gap) + j * gap",
        },
        start="k + delta",
        draw="rng(dchisqr(k + 2 * rng(dpois(delta / 2))))",
        aliases=("dnchisq",),
        only="jags",
    ),
    D(
        "dnormmix",
        "mu[] tau[]:+ w[]:0+",
        "logsumexp(xlogy(1, w) + logpdf(x, dnorm(mu, tau))) - log(sum(w))",
        logcdf="logsumexp(xlogy(1, w) + logcdf(x, dnorm(mu, tau))) - log(sum(w))",
        logccdf="logsumexp(xlogy(1, w) + logccdf(x, dnorm(mu, tau))) - log(sum(w))",
        start="mu[1]",
        only="jags",
        module="mix",
    ),
    D(
        "dscaled.gamma",
        "s:+ k:+",
        "logpdf(inv.sqrt(x), dt(0, precision(s), k)) - 1.5 * log(x)",
        lower="0",
        logcdf="log(betap(k / 2, 0.5, k * x * s^2 / (k * x * s^2 + 1)))",
        start="s^-2",
        draw="rng(dt(0, precision(s), k))^-2",
        only="jags",
        module="glm",
    ),
)

_DISCRETE = (
    D(
        "dbern",
        "p:p",
        "xlogy(x, p) + xlogy(1 - x, 1 - p)",
        lower="0",
        upper="1",
        stan="bernoulli(p)",
        pymc="Bernoulli(p == p)",
        numpy="binomial(1, p)",
        discrete=True,
    ),
    D(
        "dbin",
        "p:p n:n",
        "logchoose(n, x) + xlogy(x, p) + xlogy(n - x, 1 - p)",
        lower="0",
        upper="n",
        logcdf="log(betap(n - x, x + 1, 1 - p))",
        logccdf="log(betap(x + 1, n - x, p))",
        stan="binomial(n, p)",
        pymc="Binomial(n == n, p == p)",
        numpy="binomial(n, p)",
        note="dbin(p, n) is {target}(n, p)",
        discrete=True,
        aliases=("dbinom",),
    ),
    D(
        "dpois",
        "lambda:0+",
        "xlogy(x, lambda) - lambda - loggam(x + 1)",
        lower="0",
        logcdf="log(gammaq(x + 1, lambda))",
        logccdf="log(gammap(x + 1, lambda))",
        start="lambda",
        stan="poisson(lambda)",
        stan_rng="poisson_or_zero(lambda)",
        pymc="Poisson(mu == lambda)",
        numpy="poisson(lambda)",
        discrete=True,
    ),
    D(
        "dnegbin",
        "p:p r:+",
        "loggam(x + r) - loggam(r) - loggam(x + 1) + xlogy(r, p) + xlogy(x, 1 - p)",
        lower="0",
        logcdf="log(betap(r, x + 1, p))",
        logccdf="log(betap(x + 1, r, 1 - p))",
        start="r * (1 - p) / p",
        stan="neg_binomial(r, p / (1 - p))",
        stan_rng="poisson_or_zero(rng(dgamma(r, 1)) * (1 - p) / p)",
        pymc="NegativeBinomial(n == r, p == p)",
        numpy="negative_binomial(r, p)",
        note="dnegbin takes the probability first and the size second",
        discrete=True,
        aliases=("dnbinom",),
    ),
    D(
        "dcat",
        "p[]:0+",
        "xlogy(1, p[x]) - log(sum(p))",
        lower="1",
        upper="length(p)",
        stan="categorical(p / sum(p))",
        pymc="Categorical(p == p / sum(p))",
        numpy="draw_index(xlogy(1, p))",
        discrete=True,
    ),
    D(
        "dgeom",
        "p:p",
        "log(p) + xlogy(x - 1, 1 - p)",
        lower="1",
        logccdf="xlogy(x, 1 - p)",
        start="1 / p",
        draw="1 + rng(dnegbin(p, 1))",
        pymc="Geometric(p == p)",
        discrete=True,
        only="openbugs",
    ),
    D("dgeom0", "p:p", same_as="dnegbin(p, 1)", only="openbugs"),
    D("dpois.conv", "m[]", same_as="dpois(sum(m))", only="openbugs"),
    D(
        "dhyper",
        "n1:n n2:n m:n psi:+",
        "logchoose(n1, x) + logchoose(n2, m - x) + x * log(psi)"
        " - logsumexp(over(k, max2(0, m - n2), min2(n1, m), logchoose(n1, k) + logchoose(n2, m - k) + k * log(psi)))",
        lower="max2(0, m - n2)",
        upper="min2(n1, m)",
        discrete=True,
    ),
    D(
        "dbetabin",
        "a:+ b:+ n:n",
        "logchoose(n, x) + logbeta(a + x, b + n - x) - logbeta(a, b)",
        lower="0",
        upper="n",
        draw="rng(dbin(rng(dbeta(a, b)), n))",
        stan="beta_binomial(n, a, b)",
        pymc="BetaBinomial(n == n, alpha == a, beta == b)",
        discrete=True,
        aliases=("dbetabinom",),
        only="jags",
        module="mix",
    ),
    *(
        D(
            f"dordered.{link}",
            "eta c[]",
            f"log(ifelse(x > length(c), 1, {cdf}(c[min2(x, length(c))] - eta))"
            f" - ifelse(x > 1, {cdf}(c[max2(x - 1, 1)] - eta), 0))",
            lower="1",
            upper="length(c) + 1",
            stan=f"ordered_{stan}(eta, c)",
            discrete=True,
            only="jags",
            module="glm",
        )
        for link, cdf, stan in (("logit", "ilogit", "logistic"), ("probit", "phi", "probit"))
    ),
    D(
        "dmstate",
        "from t Q[,]",
        same_as="dcat(row.of(mexp(t * Q), from))",
        only="jags",
        module="msm",
    ),
)

_OBSERVABLE = tuple(
    D(name, signature, f"xlogy(1, {holds})", value=value, discrete=name == "dinterval", only="jags")
    for name, signature, value, holds in (
        ("dinterval", "t c[]", "sum(c < t)", "x == sum(c < t)"),
        ("dround", "t digits", "rint(t * 10^digits) / 10^digits", "equals(x, rint(t * 10^digits) / 10^digits)"),
        ("dsum", "total", "total", "abs(x - total) < 1.0E-8"),
    )
)

_MULTIVARIATE = (
    D(
        "dmulti",
        "p[]:0+ n:n",
        "loggam(n + 1) + sum(xlogy(x, p) - loggam(x + 1)) - n * log(sum(p)) + xlogy(1, sum(x) == n)",
        lower="0",
        upper="n",
        stan="multinomial(p / sum(p))",
        stan_rng="multinomial(p / sum(p), n)",
        pymc="Multinomial(n == n, p == p / sum(p))",
        numpy="multinomial(n, p / sum(p))",
        discrete=True,
        shape="length(p)",
        aliases=("dmultinom",),
    ),
    D(
        "ddirch",
        "alpha[]:0+",
        "loggam(sum(alpha)) + sum(xlogy((alpha > 0) * (alpha - 1), x) - loggam(alpha + (alpha == 0)))",
        lower="0",
        upper="1",
        start="(alpha + 1) / sum(alpha + 1)",
        stan="dirichlet(alpha)",
        pymc="Dirichlet(a == alpha)",
        numpy="draw_dirichlet(alpha)",
        shape="length(alpha)",
        constraint="simplex",
        aliases=("ddirich",),
    ),
    D(
        "dmnorm",
        "mu[] P[,]",
        "(logdet(P) - length(mu) * log(2 * pi) - quadratic(P, x - mu)) / 2",
        start="mu",
        draw="rng(dmnorm.vcov(mu, inverse(P)))",
        stan="multi_normal_prec(mu, P)",
        stan_rng="multi_normal(mu, inverse(P))",
        pymc="MvNormal(mu == mu, tau == P)",
        note="dmnorm takes a precision matrix",
        shape="length(mu)",
    ),
    D(
        "dmnorm.vcov",
        "mu[] V[,]",
        "-(logdet(V) + length(mu) * log(2 * pi) + mahalanobis(V, x - mu)) / 2",
        start="mu",
        stan="multi_normal(mu, V)",
        pymc="MvNormal(mu == mu, cov == V)",
        numpy="draw_normal(mu, V)",
        shape="length(mu)",
        only="jags",
    ),
    D(
        "dmt",
        "mu[] P[,] k:+",
        "loggam((k + d) / 2) - loggam(k / 2)"
        " + (logdet(P) - d * log(k * pi) - (k + d) * log1p(quadratic(P, x - mu) / k)) / 2",
        where={"d": "length(mu)"},
        start="mu",
        stan="multi_student_t(k, mu, inverse(P))",
        pymc="MvStudentT(nu == k, mu == mu, tau == P)",
        numpy="draw_student(mu, inverse(P), k)",
        note="dmt takes a precision matrix",
        shape="length(mu)",
    ),
    D(
        "dwish",
        "R[,] k:+",
        "(k * logdet(R) + (k - d - 1) * logdet(x) - sum(R * x) - k * d * log(2)) / 2"
        " - d * (d - 1) / 4 * log(pi) - sum(over(j, 1, d, loggam((k + 1 - j) / 2)))",
        where={"d": "length(R)"},
        start="over(i, 1, d, j, 1, d, (i == j) * min2(k / R[i, i], 10))",
        stan="wishart(k, inverse(R))",
        pymc="Wishart(nu == k, V == inverse(R))",
        numpy="draw_wishart(k, inverse(R))",
        note="dwish takes the inverse of the scale matrix",
        shape="length(R) length(R)",
        constraint="covariance",
    ),
    D(
        "dscaled.wishart",
        "s[]:+ k:+",
        "(k - 2) / 2 * logdet(x) + d * (k + d - 1) / 2 * log(k) - d * (d + 1) / 4 * log(pi) + sum(over(j, 1, d,"
        " loggam((k + d) / 2) - loggam((k + d - j) / 2) - log(s[j]) - (k + d) / 2 * log(k * x[j, j] + s[j]^-2)))",
        where={"d": "length(s)"},
        start="over(i, 1, d, j, 1, d, (i == j) * s[i]^-2)",
        draw="rng(dwish(over(i, 1, d, j, 1, d, (i == j) * 2 * k * rng(dgamma(0.5, s[i]^-2))), k + d - 1))",
        shape="length(s) length(s)",
        constraint="covariance",
        only="jags",
        module="glm",
    ),
    D(
        "dsample",
        "w[]:0+ n:n",
        "sum(xlogy(x, w)) - log(subsets(w, n)) + xlogy(1, sum(x) == n)",
        lower="0",
        upper="1",
        stan_rng="subset(w, n)",
        numpy="draw_subset(w, n)",
        discrete=True,
        shape="length(w)",
        only="jags",
    ),
    D(
        "drw1",
        "tau:+ t[]",
        "(length(t) - 1) / 2 * log(tau / (2 * pi)) - tau / 2 * sum(over(k, 2, length(t), (x[k] - x[k - 1])^2))",
        start="over(k, 1, length(t), 0)",
        shape="length(t)",
        constraint="zero sum",
        requires=(("sum(over(k, 2, length(t), abs(t[k] - t[k - 1] - 1))) < 1.0E-6", "t must rise in steps of 1"),),
        only="jags",
    ),
)

# `adj` lists the neighbours of each area in turn, so each pair is in it twice; `area` says whose neighbour each is.
_MAP = {"area": "over(k, 1, length(adj), owner(num, k))", "rank": "length(num) - pieces(adj, num)"}
_MAP_RULES = (
    ("length(adj) == sum(num)", "adj must have sum(num) elements"),
    ("max(adj) <= length(num)", "adj must hold the numbers of areas"),
    ("sum(area * (area - adj) * (area + adj) * adj) == 0", "each area must be a neighbour of its neighbours"),
)
_WEIGHT_RULES = (*_MAP_RULES, ("length(w) == length(adj)", "there must be a weight for each element of adj"))


def _intrinsic(name: str, own: str, precision: str, logpdf: str, shape: str, start: str) -> tuple[D, D]:
    """An improper CAR prior as GeoBUGS has it, and the same over a list of pairs."""
    argument = precision.partition("[")[0].partition(":")[0]
    common: dict[str, Any] = {"shape": shape, "lengths_match": False}
    return (
        D(
            name,
            f"adj[]:index w[] num[]:n {precision}",
            same_as=f"{own}(area, adj, w, num, rank, {argument})",
            where=_MAP,
            requires=_WEIGHT_RULES,
            only="openbugs",
            **common,
        ),
        D(
            own,
            f"area[]:index adj[]:index w[] num[]:n rank {precision}",
            logpdf,
            start=start,
            constraint="zero sum",
            free="num[k] > 0",
            only="internal",
            **common,
        ),
    )


def _field(name: str, signature: str, kernel: str) -> D:
    covariance = "over(i, 1, length(mu), j, 1, length(mu), ifelse(distance > 0, correlation, 1) / tau)"
    distance = "sqrt((x[i] - x[j])^2 + (y[i] - y[j])^2)"
    return D(
        f"spatial.{name}",
        f"mu[] x[] y[] tau:+ {signature}",
        same_as=f"dmnorm.vcov(mu, {covariance})",
        where={"distance": distance, "d": "distance + (distance == 0)", "correlation": kernel},
        kernel=kernel,
        shape="length(mu)",
        only="openbugs",
    )


_SPATIAL = (
    *_intrinsic(
        "car.normal",
        "icar.normal",
        "tau:+",
        "rank / 2 * log(tau) - tau / 4 * sum(over(k, 1, length(adj), w[k] * (x[area[k]] - x[adj[k]])^2))",
        "length(num)",
        "over(k, 1, length(num), 0)",
    ),
    *_intrinsic(
        "car.l1",
        "icar.l1",
        "tau:+",
        "rank * log(tau) - tau / 2 * sum(over(k, 1, length(adj), w[k] * abs(x[area[k]] - x[adj[k]])))",
        "length(num)",
        "over(k, 1, length(num), 0)",
    ),
    *_intrinsic(
        "mv.car",
        "icar.mv",
        "Omega[,]",
        "rank / 2 * logdet(Omega) - sum(over(i, 1, length(Omega), sum(over(j, 1, length(Omega), Omega[i, j] / 4 * sum("
        "over(k, 1, length(adj), w[k] * (x[i, area[k]] - x[i, adj[k]]) * (x[j, area[k]] - x[j, adj[k]])))))))",
        "length(Omega) length(num)",
        "over(i, 1, length(Omega), k, 1, length(num), 0)",
    ),
    D(
        "car.proper",
        "mu[] C[] adj[]:index num[]:n M[]:+ tau:+ gamma",
        same_as="pcar(mu, area, adj, C, M, spectrum(M, C, adj, num), tau, gamma)",
        where=_MAP,
        requires=(*_MAP_RULES, ("length(C) == length(adj)", "C must have an element for each one of adj")),
        shape="length(mu)",
        lengths_match=False,
        only="openbugs",
    ),
    D(
        "pcar",
        "mu[] area[]:index adj[]:index C[] M[] roots[] tau:+ gamma",
        "(sum(log1m(gamma * roots) - log(M)) + length(mu) * log(tau / (2 * pi)) - tau * (sum((x - mu)^2 / M) - gamma"
        " * sum(over(k, 1, length(adj), C[k] / M[area[k]] * (x[area[k]] - mu[area[k]]) * (x[adj[k]] - mu[adj[k]])))))"
        " / 2",
        start="mu",
        shape="length(mu)",
        lengths_match=False,
        only="internal",
    ),
    _field("exp", "phi:+ kappa:+", "exp(-(phi * d)^kappa)"),
    _field("disc", "a:+", "ifelse(d < a, 2 / pi * (arccos(inside(d / a)) - d / a * sqrt(1 - inside(d / a)^2)), 0)"),
    _field(
        "matern",
        "phi:+ nu:+",
        "2 * (phi * d / 2)^floor(nu) * besselk(floor(nu), phi * d) / exp(loggam(floor(nu)))",
    ),
    D("spatial.pred", "mu[] x[] y[] S[]", shape="length(mu)", lengths_match=False, only="openbugs"),
    D("spatial.unipred", "mu x y S[]", only="openbugs"),
)


def _lifetime(name: str, signature: str, logpdf: str, *, cdf: str = "", survival: str = "", **where: str) -> D:
    """An OpenBUGS reliability distribution, by the logs of its density and of one tail."""
    lower = "-inf" if name in ("dgumbel", "dlog.weib") else "0"
    return D(name, signature, logpdf, lower, logcdf=cdf, logccdf=survival, where=where, start="1", only="openbugs")


_RELIABILITY = (
    _lifetime(
        "dbs",
        "a:+ b:+",
        "logpdf(z, dnorm(0, 1)) + log((sqrt(x / b) + sqrt(b / x)) / (2 * a * x))",
        cdf="logphi(z)",
        survival="logphi(-z)",
        z="(sqrt(x / b) - sqrt(b / x)) / a",
    ),
    _lifetime(
        "dburrX", "a:+ l:+", "log(2 * a * l^2 * x) - z + (a - 1) * log1mexp(-z)", cdf="a * log1mexp(-z)", z="(l * x)^2"
    ),
    _lifetime("dburrXII", "a:+ b:+", "log(a * b) + (b - 1) * log(x) - (a + 1) * z", survival="-a * z", z="log1p(x^b)"),
    _lifetime("dexp.power", "a:+ l:+", "log(a * z / x) + z - expm1(z)", survival="-expm1(z)", z="(l * x)^a"),
    _lifetime(
        "dexp.weib", "a:+ t:+", "log(a * t * z / x) - z + (t - 1) * log1mexp(-z)", cdf="t * log1mexp(-z)", z="x^a"
    ),
    _lifetime(
        "dext.exp",
        "a:+ l:+",
        "log(a * l) - l * x - 2 * scale",
        survival="log(a) - l * x - scale",
        scale="log1m((1 - a) * exp(-l * x))",
    ),
    _lifetime(
        "dext.weib",
        "a:+ l:+",
        "log(a * l) + (a - 1) * log(x) - x^a - 2 * scale",
        survival="log(l) - x^a - scale",
        scale="log1m((1 - l) * exp(-x^a))",
    ),
    _lifetime("dflex.weib", "a:+ b:+", "log(a + b / x^2) + z - exp(z)", survival="-exp(z)", z="a * x - b / x"),
    _lifetime("dgen.exp", "a:+ l:+", "log(a * l) - l * x + (a - 1) * log1mexp(-l * x)", cdf="a * log1mexp(-l * x)"),
    _lifetime(
        "dgp.weib",
        "a:+ t:+",
        "log(a * t) + (a - 1) * log(x) + (t - 1) * log1p(x^a) - hazard",
        survival="-hazard",
        hazard="expm1(t * log1p(x^a))",
    ),
    _lifetime("dgpz", "a:+ t:+", "log(t) + a * x - t / a * expm1(a * x)", survival="-t / a * expm1(a * x)"),
    _lifetime("dgumbel", "a s:+", "-log(s) - z - exp(-z)", cdf="-exp(-z)", z="(x - a) / s"),
    _lifetime(
        "dinv.gauss",
        "m:+ l:+",
        "log(l / (2 * pi * x^3)) / 2 - l * (x - m)^2 / (2 * m^2 * x)",
        cdf="log(phi(sqrt(l / x) * (x / m - 1)) + exp(2 * l / m + logphi(-sqrt(l / x) * (x / m + 1))))",
    ),
    _lifetime("dinv.weib", "b:+ l:+", "log(b * z / x) - z", cdf="-z", z="(l / x)^b"),
    _lifetime("dlin.fr", "a:0+ b:0+", "log(a + b * x) - a * x - b * x^2 / 2", survival="-a * x - b * x^2 / 2"),
    _lifetime(
        "dlogistic.exp",
        "a:+ l:+",
        "log(a * l) - log1mexp(-l * x) + logilogit(z) + logilogit(-z)",
        survival="logilogit(-z)",
        z="a * (l * x + log1mexp(-l * x))",
    ),
    _lifetime(
        "dlog.logis",
        "b:+ t:+",
        "log(b / x) + logilogit(z) + logilogit(-z)",
        survival="logilogit(-z)",
        z="b * log(x / t)",
    ),
    _lifetime("dlog.weib", "m s:+", "z - log(s) - exp(z)", survival="-exp(z)", z="(x - m) / s"),
    _lifetime(
        "dweib.modified",
        "a:+ b:0+ l:0+",
        "log(a * (b + l * x)) + (b - 1) * log(x) + l * x - hazard",
        survival="-hazard",
        hazard="a * x^b * exp(l * x)",
    ),
    D(
        "dweib3",
        "v:+ lambda:+ x0",
        "logpdf(x - x0, dweib(v, lambda))",
        lower="x0",
        logccdf="-lambda * (x - x0)^v",
        start="x0 + lambda^(-1 / v)",
        only="openbugs",
    ),
)


def _linked(name: str, signature: str, logpdf: str, upper: str, stan: str = "", pymc: str = "") -> D:
    """A count whose first argument is on the scale of its link, which is exact far into the tails."""
    return D(name, signature, logpdf, "0", upper, stan=stan, pymc=pymc, discrete=True, only="internal")


_INTERNAL = (
    _linked(
        "dbern.logit", "eta", "logilogit((2 * x - 1) * eta)", "1", "bernoulli_logit(eta)", "Bernoulli(logit_p == eta)"
    ),
    _linked(
        "dbin.logit",
        "eta n:n",
        "logchoose(n, x) + x * logilogit(eta) + (n - x) * logilogit(-eta)",
        "n",
        "binomial_logit(n, eta)",
        "Binomial(n == n, logit_p == eta)",
    ),
    _linked("dbern.probit", "eta", "logphi((2 * x - 1) * eta)", "1"),
    _linked("dbin.probit", "eta n:n", "logchoose(n, x) + x * logphi(eta) + (n - x) * logphi(-eta)", "n"),
    _linked("dbern.cloglog", "eta", "logpdf(x, dbin.cloglog(eta, 1))", "1"),
    _linked("dbin.cloglog", "eta n:n", "logchoose(n, x) + xlogy(x, icloglog(eta)) - (n - x) * exp(eta)", "n"),
    _linked(
        "dpois.log",
        "eta",
        "times(x, eta) - exp(eta) - loggam(x + 1)",
        "inf",
        "poisson_log(eta)",
        "Poisson(mu == exp(eta))",
    ),
    D(
        "dcat.log",
        "w[]",
        "w[x] - logsumexp(w)",
        lower="1",
        upper="length(w)",
        stan_rng="categorical(softmax(w))",
        numpy="draw_index(w)",
        discrete=True,
        only="internal",
    ),
    D(
        "dplan",
        "values[] terms[]:index starts[]:index sources[]:index parents[]:n slots[]:index",
        stan_rng="plan(values, terms, starts, sources, parents, slots)",
        numpy="draw_plan(values, terms, starts, sources, parents, slots)",
        discrete=True,
        shape="length(parents)",
        only="internal",
    ),
    # Flat on 0 to n, each in the form to which PyMC gives a fitting step.
    *(
        D(f"dflat.{kind}", "n:n", "0", "0", "n", pymc=pymc, discrete=True, only="internal")
        for kind, pymc in (
            ("bit", "Bernoulli(p == 0.5)"),
            ("state", "Categorical(p == over(k, 0, n, 1 / (n + 1)))"),
            ("count", "DiscreteUniform(lower == 0, upper == n)"),
        )
    ),
    D("dzero.sum", "n:n", "0", start="over(k, 1, n, 0)", shape="n", constraint="zero sum", only="internal"),
    D(
        "dflat.matrix",
        "n:n",
        "0",
        start="over(i, 1, n, j, 1, n, i == j)",
        shape="n n",
        constraint="covariance",
        only="internal",
    ),
)

_GROUPS = (_CONTINUOUS, _DISCRETE, _OBSERVABLE, _MULTIVARIATE, _SPATIAL, _RELIABILITY, _INTERNAL)
DISTRIBUTIONS = {entry.name: entry for group in _GROUPS for entry in group}

# OpenBUGS takes weights as they are, and a simplex needs no normalising.
for _name, _divisor in (("dcat", " - log(sum(p))"), ("dmulti", " - n * log(sum(p))")):
    _logpdf = DISTRIBUTIONS[_name].logpdf.replace(_divisor, "")
    _entry = replace(DISTRIBUTIONS[_name], logpdf=_logpdf, aliases=(), only="internal")
    DISTRIBUTIONS[f"{_name}.raw"] = replace(
        _entry, name=f"{_name}.raw", stan="", stan_rng=_entry.stan_rng or _entry.stan, pymc=""
    )
    DISTRIBUTIONS[f"{_name}.simplex"] = replace(
        _entry,
        name=f"{_name}.simplex",
        stan=_entry.stan.replace(" / sum(p)", ""),
        stan_rng=_entry.stan_rng.replace(" / sum(p)", ""),
        pymc=_entry.pymc.replace(" / sum(p)", ""),
    )

ALIASES = {alias: d.name for d in DISTRIBUTIONS.values() for alias in d.aliases}
