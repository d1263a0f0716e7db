data {
  int N;
  vector[N] y;
}
parameters {
  array[2] simplex[2] transition;
  ordered[2] means;
  real<lower=0> sigma;
}
model {
  matrix[2, N] log_emissions;
  for (k in 1:2) log_emissions[k] = -0.5 * square((y' - means[k]) / sigma) - log(sigma);
  means ~ normal(5, 5);
  sigma ~ normal(0, 2);
  target += hmm_marginal(log_emissions, [transition[1]', transition[2]'], [0.5, 0.5]');
}
