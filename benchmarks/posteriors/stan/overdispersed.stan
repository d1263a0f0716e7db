data {
  int N, K;
  matrix[N, K] x;
  array[N] int y;
}
parameters {
  vector[K] beta;
  real<lower=0> phi;
}
model {
  beta ~ normal(0, 2.5);
  phi ~ gamma(2, 0.5);
  y ~ neg_binomial_2_log_glm(x, 0, beta, phi);
}
