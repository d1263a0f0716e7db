data {
  int N;
  array[N] real x;
  vector[N] y;
}
parameters {
  real<lower=0> length, height, sigma;
}
model {
  matrix[N, N] covariance = add_diag(gp_exp_quad_cov(x, height, length), square(sigma));
  length ~ gamma(25, 5);
  height ~ normal(0, 2);
  sigma ~ lognormal(-1, 1);
  y ~ multi_normal_cholesky(zeros_vector(N), cholesky_decompose(covariance));
}
