data {
  int N;
  vector[N] errors, effects;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[N] z;
}
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 5);
  z ~ std_normal();
  effects ~ normal(mu + tau * z, errors);
}
