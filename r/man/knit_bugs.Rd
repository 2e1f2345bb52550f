\name{knit_bugs}
\alias{knit_bugs}
\title{The knitr engine for bugs chunks}
\description{
Loading the package registers the engine. The chunk option \code{output.var} names a variable that receives the
model's text. With the option \code{to} the chunk also shows the translation, for the data in the option \code{data}
if there is one.
}
\usage{knit_bugs(options)}
\arguments{\item{options}{The chunk's options, from \pkg{knitr}.}}
\value{The chunk's output.}
