knit_bugs <- function(options) {
  code <- paste(options$code, collapse = "\n")
  shown <- NULL
  if (isTRUE(options$eval)) {
    envir <- knitr::knit_global()
    if (!is.null(options$output.var)) assign(options$output.var, code, envir = envir)
    if (!is.null(options[["to"]])) {
      shown <- unclass(suppressMessages(translate(code, options[["to"]], options[["data"]])))
    }
  }
  # BUGS is close enough to R for its colours.
  options$engine <- "r"
  knitr::engine_output(options, options$code, shown)
}

.onLoad <- function(libname, pkgname) {
  register <- function(...) knitr::knit_engines$set(bugs = knit_bugs)
  if (isNamespaceLoaded("knitr")) register() else setHook(packageEvent("knitr", "onLoad"), register)
}
