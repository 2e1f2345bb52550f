translate <- function(model, to = "stan", data = NULL, which = NULL, ...) {
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  options <- list(to = to, data = data_files(data, folder, parent.frame()), model = which, ...)
  call_bugs2x("translate", model, folder, options)
}

compare <- function(model, data = NULL, engines = NULL, inits = NULL, chains = 4, which = NULL, ...) {
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  options <- list(
    data = data_files(data, folder, parent.frame()), inits = inits_files(inits, chains, folder),
    engines = if (length(engines)) paste(engines, collapse = ","), chains = chains, model = which, ...
  )
  call_bugs2x("compare", model, folder, options)
}
