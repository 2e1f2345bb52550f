\name{jags}
\alias{jags}
\title{Sample a JAGS model on Stan or PyMC}
\description{Takes the arguments of \code{jagsUI::jags}, and returns a result of the same layout.}
\usage{
jags(data, inits = NULL, parameters.to.save, model.file, n.chains, n.adapt = NULL,
     n.iter, n.burnin = 0, n.thin = 1, modules = NULL, factories = NULL,
     parallel = NULL, n.cores = NULL, DIC = TRUE, store.data = FALSE,
     codaOnly = NULL, seed = NULL, bugs.format = NULL, verbose = TRUE,
     engine = "stan", dialect = "jags", which = NULL, ...)
}
\arguments{
\item{data, inits, model.file, which}{As \code{data}, \code{inits}, \code{model} and \code{which} in \code{\link{compare}}.}
\item{parameters.to.save}{The nodes to monitor.}
\item{n.chains}{The number of chains. They always run in parallel.}
\item{n.adapt}{Iterations of warm-up beyond \code{n.burnin}. By default, as many as bring the warm-up to 1000.}
\item{n.iter}{The iterations of each chain, including \code{n.burnin}.}
\item{n.burnin}{The iterations to discard.}
\item{n.thin}{One iteration in this many is kept.}
\item{modules, factories, parallel, n.cores, bugs.format}{Accepted so that a call needs no change, and ignored.}
\item{DIC}{Whether to monitor the deviance, and give \code{pD} (half its variance) and \code{DIC}.}
\item{store.data}{Whether the result holds \code{data} and \code{inits}.}
\item{codaOnly}{Variables to leave out of the summary table.}
\item{seed}{By default it is drawn from R's generator, so that \code{set.seed} settles the run.}
\item{verbose}{Whether to show the command's notes.}
\item{engine}{\code{"stan"}, \code{"pymc"}, \code{"jags"} or \code{"auto"}.}
\item{dialect}{\code{"jags"} or \code{"openbugs"}.}
\item{\dots}{Other options of \command{bugs2x run}, such as \code{output = "draws.nc"}.}
}
\value{
A list with \code{print}, \code{summary} and \code{plot} methods.
\item{samples}{An \code{mcmc.list} of \pkg{coda}.}
\item{sims.list}{For each variable, an array whose first index is the draw. Undefined elements are \code{NA}.}
\item{summary}{A matrix with a row for each node.}
\item{mean, sd, q2.5, q25, q50, q75, q97.5, Rhat, n.eff, overlap0, f}{Its columns, as an array for each variable.}
\item{pD, DIC}{If \code{DIC} is true.}
\item{mcmc.info}{The size of the run.}
}
\examples{
\dontrun{
fit <- jags(list(y = 3, n = 10), function() list(p = runif(1)), "p",
            "model { y ~ dbin(p, n)  p ~ dbeta(1, 1) }",
            n.chains = 3, n.iter = 2000, n.burnin = 1000)
coda::HPDinterval(fit$samples)
}
}
