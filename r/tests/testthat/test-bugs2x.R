coin <- "model { y ~ dbin(p, n)\n p ~ dbeta(1, 1) }"
run <- function(...) do.call(jags, list(..., engine = "jags", verbose = FALSE), envir = parent.frame())

test_that("a model may be text, a file, a connection or a function", {
  path <- file.path(tempdir(), "it's a model.txt")
  writeLines(coin, path)
  as_function <- function() {
    y ~ dbin(p, n)
    p ~ dbeta(1, 1) %_% T(0, 1)
  }
  for (model in list(coin, path, textConnection(coin), as_function)) {
    program <- translate(model, data = list(y = 3, n = 1e6))
    expect_match(program, "y ~ binomial(n, p)", fixed = TRUE)
  }
})

test_that("notes, doubts and errors arrive as conditions", {
  expect_message(translate(coin, "pymc"), "y is taken as observed")
  expect_error(translate("model {\n y ~ dnorm(m 4) }"), "model:2:14: error: a comma is missing")
  expect_error(run(list(), NULL, "p", coin, 2, n.iter = 100, n.burnin = 100), "includes n.burnin")
  y <- 3
  expect_error(translate(coin, data = c("y", "n.trials")), "n.trials.*not found")
  expect_error(translate(coin, data = "absent.csv"), "there is no file absent.csv")
  expect_warning(run(list(y = 3, n = 10), NULL, "p", coin, 2, n.iter = 10, DIC = FALSE), "ESS")
  old <- options(bugs2x.command = "no-such-command")
  on.exit(options(old))
  expect_error(translate(coin), "was not found")
})

test_that("jags() lays out its result as jagsUI does", {
  model <- "model {
    for (i in 1:2) { for (j in i:3) { m[i, j] ~ dnorm(centre[i, j], 1.0E4) } }
    for (k in 1:2) { v[k] <- -m[1, k] }
    y ~ dbin(p, n)  p ~ dbeta(1, 1)
  }"
  centre <- matrix(c(11, NA, 12, 22, 13, 23), 2)
  y <- 3L
  n <- 10
  chains <- c()
  inits <- function(chain) {
    chains <<- c(chains, chain)
    list(p = runif(1), .RNG.name = "base::Super-Duper")
  }
  fit <- run(c("centre", "y", "n"), inits, c("p", "m", "v"), model,
             n.chains = 3, n.iter = 5000, n.burnin = 1000, n.thin = 2, codaOnly = "v", seed = 1)
  expect_equal(chains, 1:3)
  expect_equal(coda::varnames(fit$samples)[1:5], c("p", "m[1,1]", "m[1,2]", "m[2,2]", "m[1,3]"))
  expect_equal(c(coda::nchain(fit$samples), coda::niter(fit$samples), coda::thin(fit$samples)), c(3, 2000, 2))
  expect_equal(dim(fit$sims.list$m), c(6000, 2, 3))
  expect_equal(fit$sims.list$v[, 2], -fit$sims.list$m[, 1, 2])
  expect_equal(fit$mean$m, centre, tolerance = 1e-3)
  expect_equal(fit$q97.5$p, qbeta(0.975, 4, 8), tolerance = 0.05)
  expect_equal(fit$sims.list$deviance, -2 * dbinom(3, 10, fit$sims.list$p, log = TRUE), tolerance = 1e-4)
  expect_equal(fit$pD, var(fit$sims.list$deviance) / 2, tolerance = 0.01)
  expect_lt(fit$Rhat$p, 1.02)
  expect_false("v[1]" %in% rownames(summary(fit)))
  expect_output(print(fit), "6000 draws in 3 chains")
})

test_that("factors, logicals and data frames are data, and set.seed() settles a run", {
  model <- "model { for (i in 1:N) { hit[i] ~ dbern(p[g[i]]) }  for (k in 1:K) { p[k] ~ dbeta(1, 1) } }"
  frame <- data.frame(hit = c(TRUE, TRUE, NA, FALSE), g = factor(c("a", "a", "b", "b"), c("b", "a")), day = Sys.Date())
  fits <- lapply(1:2, function(again) {
    set.seed(1)
    run(frame, NULL, "p", model, n.chains = 1, n.iter = 4000, DIC = FALSE)
  })
  expect_equal(fits[[1]]$mean$p, c(1 / 3, 3 / 4), tolerance = 0.05)
  expect_identical(fits[[1]]$sims.list, fits[[2]]$sims.list)
})

test_that("compare() returns the table", {
  table <- suppressMessages(compare(coin, list(y = 3, n = 10), "jags", list(p = 0.5), seed = 1))
  expect_match(table, "p .*0\\.33")
})

test_that("a bugs chunk keeps its model and shows the translation", {
  envir <- new.env()
  page <- knitr::knit(text = c('```{bugs, output.var="m", to="stan"}', coin, "```"), quiet = TRUE, envir = envir)
  expect_equal(envir$m, coin)
  expect_match(page, "dbeta.*parameters \\{")
})
