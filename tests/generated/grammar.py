"""What generated models are made of. `{kind}` stands for an expression of that kind, and `{kind!}` for one node."""

LAWS = {
    "real": [
        *["dnorm({real}, {positive})"] * 5,
        "dt({real}, {positive}, 5)",
        "dt({real}, 2, 3 + {positive})",
        "dlogis({real}, {positive})",
        "ddexp({real}, {positive})",
        "dunif(-2, 3)",
        "dunif(-{positive!}, {positive})",
        "dnorm({real}, {positive}) T(-1, 2.5)",
        "dnorm({real}, 1) T({real!}, )",
        "dlogis(0, {positive}) T(, {real!})",
        "dt({real}, 1, 4) T(-{positive!}, {positive!})",
    ],
    "positive": [
        *["dgamma(3, 2)"] * 2,
        "dgamma(1 + {positive}, {positive})",
        "dexp({positive})",
        "dlnorm({real}, 4)",
        "dweib(1 + {positive}, {positive})",
        "dchisqr(2 + {positive})",
        "dpar(3 + {positive}, {positive})",
        "dggamma(2, {positive}, 1.5)",
        "dunif(0.3, 3)",
        "dunif(0, {positive!})",
        "dnorm({real}, {positive}) T(0, )",
        "dgamma(2, {positive}) T(0.4, 4)",
        "dexp({positive}) T(, {positive!})",
    ],
    "chance": ["dbeta(2, 3)", "dbeta(1 + {positive}, 1 + {positive})", "dunif(0, 1)", "dnorm({chance}, 4) T(0, 1)"],
    "binary": [*["dbern({chance})"] * 4, "dbern({binary!} * {chance})"],
    "few": [
        *["dbin({chance}, {size})"] * 3,
        "dbin({chance}, {few!})",
        "dbin({binary!} * {chance}, 3)",
        "dbin({chance}, 4) T(1, 3)",
        "dpois({positive}) T(, 3)",
    ],
    "count": [
        *["dpois({positive})"] * 3,
        "dpois({binary!} * {positive})",
        "dnegbin(0.3 + 0.6 * {chance}, {positive})",
        "dbin({chance}, {count!})",
        "dpois({positive}) T(1, )",
    ],
    "class": ["dcat({weights})"],
}
OWN_LAWS = {
    "jags": {"few": ["dhyper(4, 3, 3, {positive})", "dbetabin({positive}, 2, {size})"], "positive": ["df(6, 9)"]},
    "openbugs": {"few": ["dhyper(4, 3, 7, {positive})"], "count": ["dgeom(0.3 + 0.6 * {chance})"]},
}

FORMS = {
    "real": [
        *["{real} + {real}"] * 2,
        *["{real} + {real!} * {covariate}"] * 2,
        "{real} - ({real})",
        "-({real}) / {positive!}",
        "{real!} * {real!}",
        "log({positive})",
        "logit({chance!})",
        "{binary!} * {real!}",
        "{real} + {few!} / 2",
        "({count!} - 1) / 4",
        "{class!} - 2",
        "pow({real}, 2) / 4",
        "max({real}, {real})",
        "sin({real})",
        "step({real}) - 0.5",
        "equals({few!}, 1) * {real!}",
        "{reduction}",
        "{reduction}",
        "{chosen}",
        "{chosen}",
        "{counter} / 3 - 1",
        "equals({counter}, 2) * {real!}",
        "{covariate} * log({chance!})",
    ],
    "positive": [
        "exp(({real}) / 2)",
        "exp({real!})",
        "pow({positive!}, -2)",
        "1 / ({positive})",
        "{positive!} * {positive!}",
        "{positive} + {chance}",
        "sqrt({positive})",
        "0.5 + abs({real})",
        "{positive!} * (1 + {binary!})",
        "0.5 + {few!}",
    ],
    "chance": [
        "ilogit({real})",
        "phi(({real}) / 2)",
        "1 / (1 + exp({real}))",
        "{chance!} * {chance!}",
        "(1 - {chance!})",
        "(0.1 + 0.8 * {binary!})",
        "(1 - pow(1 - {chance!}, 1 + {few!}))",
    ],
    "binary": ["1 - {binary!}", "{binary!} * {binary!}", "max({binary!}, {binary!})", "step({few!} - 1)"],
    "few": ["{binary!} + {binary!}", "min({few!}, 2)"],
}
OWN_FORMS = {
    "jags": {
        "real": ["ifelse({binary!}, {real}, {real})", "-{positive!}^2 / 4", "({few!} > 1 || {binary!} == 0) * {real!}"],
        "chance": ["pnorm({real!}, 0, 0.3)"],
    },
    "openbugs": {},
}
LINKS = {"positive": ["log"], "chance": ["logit", "logit", "probit", "cloglog"]}
CONSTANTS = {"real": ["0", "0", "1", "-0.5"], "positive": ["1", "2", "0.5", "1.5"], "chance": ["0.5", "0.3"]}

STEPS = {
    "real": [
        "~ dnorm(BEFORE, {positive})",
        "~ dnorm({chance!} * BEFORE + {real}, 2)",
        "<- {chance!} * BEFORE + {real!}",
        "<- BEFORE + {binary!}",
    ],
    "positive": ["~ dgamma(4, 4 / BEFORE)", "~ dexp(1) T(BEFORE, )", "<- sqrt(BEFORE * {positive!})"],
    "binary": ["~ dbern({chance!} * BEFORE)", "~ dbern({chance!} * BEFORE + {chance!} * (1 - BEFORE))"],
    "few": ["~ dbin({chance}, BEFORE)"],
}
"""How an element follows from its neighbour in time."""

REGRESSIONS = [
    *["dnorm(MEAN, {scale})"] * 4,
    "dnorm(MEAN + {covariate}, {scale} * {exposure})",
    "dnorm(MEAN, {exposure})",
    "dnorm((MEAN) * {scale}, {positive!})",
    "dbern(ilogit(MEAN))",
    "dbin(phi((MEAN) / 2), {size})",
    "dpois(exp((MEAN) / 2))",
    "dt(MEAN, {scale}, 4)",
]
WALLED = [
    "dpois(3 + {real!})",
    "dbern(0.5 + {real!} / 4)",
    "dbin({positive!}, 3)",
    "dexp({real!})",
    "dnorm(1, {real!})",
]
"""Likelihoods whose arguments can be invalid, where the density is 0."""
CONJUGATES = [
    ("positive", "dgamma({scale}, {scale})", "dpois(NODE * {exposure})"),
    ("positive", "dexp({scale})", "dexp(NODE / {exposure})"),
    ("positive", "dgamma(3, {scale})", "dgamma({scale}, NODE)"),
    ("positive", "dchisqr(4)", "dnorm({covariate}, 2 * NODE)"),
    ("chance", "dbeta(1 + {scale}, 2)", "dbin(NODE, {size})"),
    ("chance", "dunif(0, 1)", "dbern(NODE)"),
    ("chance", "dbeta(4, {scale})", "dnegbin(NODE, {scale})"),
    ("count", "dpois(3 * {scale})", "dbin({chance}, NODE)"),
]
"""A prior, and a likelihood with which it has a closed form."""
