\name{translate}
\alias{translate}
\alias{compare}
\title{Translate a model, or compare engines on it}
\description{
\code{translate} writes a BUGS or JAGS model in another language. \code{compare} runs it on several engines, and puts
their answers side by side.
}
\usage{
translate(model, to = "stan", data = NULL, which = NULL, ...)
compare(model, data = NULL, engines = NULL, inits = NULL, chains = 4, which = NULL, ...)
}
\arguments{
\item{model}{A file, the model's text, a connection, or a function whose body is the model.}
\item{to}{\code{"stan"}, \code{"pymc"}, \code{"jags"} or \code{"openbugs"}.}
\item{data}{A named list, a data frame, an environment, the names of objects, or files.}
\item{which}{The model's number or name, in a file that has several.}
\item{engines}{By default, all that can run the model.}
\item{inits}{A function that returns a list, a list for each chain, one list for all chains, or files.}
\item{chains}{The number of chains.}
\item{\dots}{Options of the command, such as \code{style = "literal"}, \code{seed = 1} or \code{output = "model.stan"}.}
}
\details{
The package calls the \command{bugs2x} command. It looks at the option \code{bugs2x.command}, then at the environment
variable \env{BUGS2X}, then on the \env{PATH}. The command's notes arrive as messages, its doubts about a run as a
warning, and its errors as errors.
}
\value{One string: the program, or the table of the comparison.}
\examples{
\dontrun{
translate("model { y ~ dbin(p, n)  p ~ dbeta(1, 1) }")
compare("model { y ~ dbin(p, n)  p ~ dbeta(1, 1) }", list(y = 3, n = 10), c("jags", "stan"))
}
}
