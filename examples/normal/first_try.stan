// A first try at normal.bug in Stan. It runs, and it has one mistake.
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=0, upper=1000> sigma;
}
model {
  mu ~ normal(0, 100);
  y ~ normal(mu, 1 / sigma^2);
}
