# Everything goes through the bugs2x command: R objects become files, and its messages become conditions.

UNTRUSTWORTHY <- 4L

find_command <- function() {
  command <- Sys.which(path.expand(getOption("bugs2x.command", Sys.getenv("BUGS2X", "bugs2x"))))
  if (!nzchar(command)) {
    stop("The bugs2x command was not found. Put it on the PATH, or give its place with ",
         "options(bugs2x.command = \".../bugs2x/.venv/bin/bugs2x\").", call. = FALSE)
  }
  command
}

# list(max_time = 5, hpd = TRUE, monitor = c("a", "b")) as --max-time=5 --hpd --monitor=a --monitor=b.
as_flags <- function(options) {
  if (length(options) && (is.null(names(options)) || !all(nzchar(names(options))))) {
    stop("Options for bugs2x need names, as in seed = 1.", call. = FALSE)
  }
  flags <- Map(function(name, value) {
    flag <- paste0("--", gsub("[._]", "-", name))
    if (is.logical(value)) return(flag[value])
    if (is.numeric(value)) value <- format(value, scientific = FALSE, trim = TRUE, digits = 15)
    paste0(flag, "=", value, recycle0 = TRUE)
  }, names(options), options)
  unlist(flags, use.names = FALSE)
}

scratch_folder <- function() {
  folder <- tempfile("bugs2x")
  dir.create(folder)
  folder
}

# Returns what the command prints.
call_bugs2x <- function(verb, model, folder, options) {
  streams <- file.path(folder, c("stdout", "stderr"))
  arguments <- c(verb, as_flags(options), "--", model_file(model, folder))
  status <- system2(find_command(), shQuote(arguments), stdout = streams[1], stderr = streams[2])
  said <- readLines(streams[2], warn = FALSE, encoding = "UTF-8")
  # The scratch files are nothing to the user.
  said <- said[!(startsWith(said, "Wrote ") & grepl(basename(folder), said, fixed = TRUE))]
  said <- paste(gsub(paste0(folder, "/"), "", said, fixed = TRUE), collapse = "\n")
  if (status == UNTRUSTWORTHY) {
    warning(said, call. = FALSE)
  } else if (status != 0) {
    stop(if (nzchar(said)) said else paste("bugs2x ended with status", status), call. = FALSE)
  } else if (nzchar(said)) {
    message(said)
  }
  structure(paste(readLines(streams[1], warn = FALSE, encoding = "UTF-8"), collapse = "\n"), class = "bugs2x_text")
}

print.bugs2x_text <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

model_file <- function(model, folder) {
  if (inherits(model, "connection")) {
    model <- readLines(model)
  } else if (is.function(model)) {
    model <- c("model <-", deparse(model, width.cutoff = 500L, control = "digits17"))
  } else if (length(model) == 1 && (file.exists(model) || !grepl("{", model, fixed = TRUE))) {
    return(path.expand(model))
  }
  path <- file.path(folder, "model")
  writeLines(enc2utf8(model), path, useBytes = TRUE)
  path
}

saved <- function(values, folder, name) {
  path <- file.path(folder, paste0(name, ".rds"))
  saveRDS(values, path, compress = FALSE)
  path
}

# Text names objects, as in jagsUI and R2jags, or else files.
data_files <- function(data, folder, envir) {
  if (is.list(data) && length(data) && is.null(names(data))) data <- unlist(data)
  if (is.character(data)) {
    are_objects <- vapply(data, exists, TRUE, envir = envir)
    # Beside the name of an object, a missing n.sites is an object too.
    are_files <- file.exists(data) | (!any(are_objects) & grepl("[./]", data))
    if (any(are_files & !are_objects)) return(path.expand(data))
    data <- mget(data, envir = envir, inherits = TRUE)
  }
  if (is.environment(data)) data <- as.list(data)
  if (!is.null(data)) saved(data, folder, "data")
}

inits_files <- function(inits, chains, folder) {
  if (is.character(inits)) return(path.expand(inits))
  if (is.function(inits)) {
    make <- inits
    inits <- lapply(seq_len(chains), function(chain) if ("chain" %in% names(formals(make))) make(chain = chain) else make())
  } else if (length(inits) && !all(vapply(inits, is.list, TRUE))) {
    inits <- list(inits)
  }
  vapply(seq_along(inits), function(chain) saved(as.list(inits[[chain]]), folder, paste0("inits", chain)), "")
}
