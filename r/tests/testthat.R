library(testthat)
library(bugs2x)

test_check("bugs2x")
