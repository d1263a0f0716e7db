data {
  int N, K;
  matrix[N, K] x;
  vector[N] y;
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  beta ~ normal(0, 100);
  sigma ~ normal(0, 5);
  y ~ normal_id_glm(x, 0, beta, sigma);
}
