data {
  int N, K;
  matrix[N, K] x;
  array[N] int y;
}
parameters {
  vector[K] beta;
}
model {
  beta ~ normal(0, 2.5);
  y ~ bernoulli_logit_glm(x, 0, beta);
}
