mu <- 1
sigma <- 2
