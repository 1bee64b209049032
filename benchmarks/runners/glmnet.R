# The runner for glmnet: `Rscript glmnet.R NAME KIND FOLDER`. contest.py describes the exchange.
# NAME is "glmnet" for its default accuracy, or "glmnet-tight" for thresh = 1e-13.

arguments <- commandArgs(trailingOnly = TRUE)
kind <- arguments[2]
setwd(arguments[3])

say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}
read <- function(name) if (file.exists(name)) readBin(name, "double", file.size(name) / 8)

needed <- c("glmnet", if (kind == "cv") "doMC")
if (!all(vapply(needed, requireNamespace, TRUE, quietly = TRUE))) {
  say("ready absent")
  quit()
}
suppressMessages(library(glmnet))

settings <- lapply(as.data.frame(read.dcf("settings")), type.convert, as.is = TRUE)
family <- c(squared = "gaussian", logistic = "binomial", poisson = "poisson")[settings$loss]
if (is.na(family) || kind == "fit") {
  say("ready n/a")
  quit()
}
p <- settings$p
X <- if (file.exists("indptr")) {
  sparseMatrix(read("indices"), p = read("indptr"), x = read("X"),
               dims = c(settings$n, p), index1 = FALSE)
} else {
  matrix(read("X"), settings$n, p)
}
if (p == 1) X <- cbind(X, 0) # glmnet needs two columns
y <- read("y")
weights <- read("weights")
folds <- read("folds") + 1

# With squared loss glmnet divides the L2 term by sd(y), as the standardised model does. Otherwise
# undo it by solving lambda * mix = alpha * ratio and lambda * (1 - mix) / sd(y) = alpha * (1 - ratio).
standardize <- settings$standardize == 1
ratio <- settings$l1_ratio
stretch <- if (standardize || family != "gaussian") 1 else ratio + (1 - ratio) * settings$y_sd
lambda <- read("alphas") * stretch

glmnet.control(fdev = 0, devmax = 1) # never end the path early
options <- list(quote(X), quote(y), family = unname(family),
                weights = quote(weights), lambda = lambda,
                alpha = ratio / stretch, standardize = standardize)
if (arguments[1] == "glmnet-tight") {
  tight <- list(thresh = 1e-13, maxit = 1e9)
  options <- c(options, if (packageVersion("glmnet") >= "5.0") list(control = tight) else tight)
}
if (kind == "cv") {
  doMC::registerDoMC(settings$cores)
  options <- c(options, list(foldid = quote(folds), parallel = TRUE))
}

say("ready", format(packageVersion("glmnet")))
input <- file("stdin", "r")
while (length(readLines(input, 1))) {
  start <- Sys.time()
  fitted <- do.call(if (kind == "cv") "cv.glmnet" else "glmnet", options)
  say(as.numeric(Sys.time() - start, units = "secs"))
}

path <- if (kind == "cv") fitted$glmnet.fit else fitted
if (length(path$lambda) < length(lambda)) stop("glmnet stopped its path early")
kept <- if (kind == "cv") which.min(fitted$cvm) else seq_along(lambda)
coefs <- as.matrix(path$beta[seq_len(p), kept, drop = FALSE])
writeBin(as.vector(rbind(kept - 1, path$a0[kept], coefs)), "answer")
