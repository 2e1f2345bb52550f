mu <- -1
sigma <- 0.5
