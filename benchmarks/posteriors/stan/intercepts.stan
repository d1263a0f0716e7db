data {
  int N;
  array[N] int group;
  vector[N] x, y;
}
transformed data {
  array[N] int member;
  for (i in 1:N) member[i] = group[i] + 1;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[max(member)] levels;
  real slope;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 10);
  tau ~ normal(0, 2);
  levels ~ normal(mu, tau);
  slope ~ normal(0, 10);
  sigma ~ normal(0, 2);
  y ~ normal(levels[member] + slope * x, sigma);
}
