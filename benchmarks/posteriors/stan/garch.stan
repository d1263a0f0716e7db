data {
  int N;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=0> least;
  real<lower=0, upper=1> alpha, share;
}
model {
  real beta = (1 - alpha) * share;
  vector[N] variances;
  variances[1] = 1;
  for (t in 2:N) variances[t] = least + alpha * square(y[t - 1] - mu) + beta * variances[t - 1];
  mu ~ std_normal();
  least ~ std_normal();
  y ~ normal(mu, sqrt(variances));
}
