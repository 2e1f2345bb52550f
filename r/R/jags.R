LEAST_WARMUP <- 1000

jags <- function(data, inits = NULL, parameters.to.save, model.file, n.chains, n.adapt = NULL, n.iter,
                 n.burnin = 0, n.thin = 1, modules = NULL, factories = NULL, parallel = NULL, n.cores = NULL,
                 DIC = TRUE, store.data = FALSE, codaOnly = NULL, seed = NULL, bugs.format = NULL, verbose = TRUE,
                 engine = "stan", dialect = "jags", which = NULL, ...) {
  if (n.iter <= n.burnin) stop("n.iter includes n.burnin, and must be larger.", call. = FALSE)
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  parameters <- union(parameters.to.save, if (DIC) "deviance")
  # With no seed of its own, set.seed() settles the run.
  if (is.null(seed)) seed <- sample.int(.Machine$integer.max, 1) else set.seed(seed)
  options <- list(
    data = data_files(data, folder, parent.frame()), inits = inits_files(inits, n.chains, folder),
    monitor = parameters, chains = n.chains, thin = n.thin, draws = (n.iter - n.burnin) %/% n.thin,
    warmup = if (is.null(n.adapt)) max(n.burnin, LEAST_WARMUP) else n.burnin + n.adapt,
    seed = seed, engine = engine, dialect = dialect, model = which,
    coda = folder, csv = file.path(folder, "summary.csv"), ...
  )
  quietly <- if (verbose) identity else suppressMessages
  quietly(call_bugs2x("run", model.file, folder, options))

  fit <- read_fit(folder, n.chains, codaOnly)
  if (DIC) {
    fit$pD <- mean(vapply(fit$samples, function(chain) stats::var(as.matrix(chain)[, "deviance"]) / 2, 0))
    fit$DIC <- fit$mean$deviance + fit$pD
  }
  fit$mcmc.info <- list(n.chains = n.chains, n.iter = n.iter, n.burnin = n.burnin, n.thin = n.thin,
                        n.samples = options$draws * n.chains)
  fit[c("parameters", "modfile", "engine", "random.seed")] <- list(parameters, model.file, engine, seed)
  if (store.data) fit[c("data", "inits")] <- list(data, inits)
  structure(fit, class = "bugs2x_fit")
}

# The files of a run, laid out as jagsUI lays out its result.
read_fit <- function(folder, chains, hidden) {
  samples <- coda::mcmc.list(lapply(seq_len(chains), function(chain) {
    coda::read.coda(file.path(folder, sprintf("CODAchain%d.txt", chain)), file.path(folder, "CODAindex.txt"), quiet = TRUE)
  }))
  samples <- samples[, by_columns(coda::varnames(samples)), drop = FALSE]
  draws <- as.matrix(samples)
  nodes <- colnames(draws)
  table <- utils::read.csv(file.path(folder, "summary.csv"), check.names = FALSE, na.strings = "")
  table <- table[match(nodes, table$node), ]
  quantiles <- t(apply(draws, 2, stats::quantile, c(0.025, 0.25, 0.5, 0.75, 0.975), na.rm = TRUE))
  summary <- cbind(
    mean = colMeans(draws), sd = apply(draws, 2, stats::sd), quantiles,
    Rhat = suppressWarnings(as.numeric(table$`R-hat`)), n.eff = round(suppressWarnings(as.numeric(table$ESS))),
    overlap0 = quantiles[, 1] <= 0 & quantiles[, 5] >= 0,
    f = colMeans(sweep(draws >= 0, 2, colMeans(draws) >= 0, "=="))
  )
  statistics <- lapply(colnames(summary), function(column) lapply(as_arrays(t(summary[, column]), nodes), drop_draws))
  names(statistics) <- sub("(.*)%", "q\\1", colnames(summary))
  shown <- summary[!variable_of(nodes) %in% hidden, , drop = FALSE]
  c(list(samples = samples, sims.list = as_arrays(draws, nodes), summary = shown), statistics)
}

variable_of <- function(nodes) sub("\\[.*", "", nodes)

# A row for each of one variable's nodes, and a column for each index.
indices_of <- function(nodes) {
  do.call(rbind, lapply(strsplit(sub("^[^[]*\\[?([^]]*)\\]?$", "\\1", nodes), ","), as.integer))
}

by_variable <- function(values, nodes) split(values, factor(variable_of(nodes), unique(variable_of(nodes))))

# JAGS lists b[1,1], b[2,1], b[1,2], and scripts that pick columns by number rely on it.
by_columns <- function(nodes) {
  unlist(lapply(by_variable(nodes, nodes), function(own) {
    if (length(own) > 1) own[do.call(order, rev(as.data.frame(indices_of(own))))] else own
  }), use.names = FALSE)
}

# For each variable an array whose first index is the draw. Elements that the model leaves undefined are NA.
as_arrays <- function(draws, nodes) {
  lapply(by_variable(seq_along(nodes), nodes), function(columns) {
    indices <- indices_of(nodes[columns])
    if (!length(indices) || (length(indices) == 1 && indices == 1)) return(unname(draws[, columns]))
    shape <- apply(indices, 2, max)
    flat <- matrix(NA_real_, nrow(draws), prod(shape))
    flat[, 1 + (indices - 1) %*% cumprod(c(1, shape))[seq_along(shape)]] <- draws[, columns]
    array(flat, c(nrow(draws), shape))
  })
}

drop_draws <- function(values) if (length(dim(values)) > 2) array(values, dim(values)[-1]) else as.vector(values)

print.bugs2x_fit <- function(x, digits = 3, ...) {
  cat(sprintf("%d draws in %d chains, from the engine %s.\n\n", x$mcmc.info$n.samples, x$mcmc.info$n.chains, x$engine))
  print(round(x$summary[, c("mean", "sd", "2.5%", "50%", "97.5%", "overlap0", "f", "Rhat", "n.eff"), drop = FALSE], digits))
  if (!is.null(x$DIC)) cat(sprintf("\npD = var(deviance) / 2 = %.1f, and DIC = %.1f\n", x$pD, x$DIC))
  invisible(x)
}

summary.bugs2x_fit <- function(object, ...) object$summary

plot.bugs2x_fit <- function(x, ...) plot(x$samples, ...)
