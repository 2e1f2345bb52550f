// What most programs use. Its templates are instantiated once, in the precompiled header.
data {
  int<lower=0> N;
  real s;
  array[N] int<lower=0> k;
  array[N, N] int t;
  array[N] real a;
  vector[N] x;
  matrix[N, N] m;
}
parameters {
  real mu;
  real<lower=0> tau;
  real<lower=0, upper=1> p;
  vector[N] b;
}
model {
  real sigma = inv_sqrt(tau);
  vector[N] effect = sigma * b;
  vector[N] eta = mu + tau * x;
  mu ~ normal(0, 1);
  mu ~ normal(0, s);
  tau ~ gamma(s, s);
  b ~ std_normal();
  b ~ normal(mu, sigma);
  x ~ normal(eta, sigma);
  target += p * x[1] + effect[1];
}
generated quantities {
  vector[N] effect = tau * b;
  int y = binomial_rng(1, p);
  real z = normal_rng(mu, tau);
}
