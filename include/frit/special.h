#pragma once

#include <optional>

#include "frit/array.h"

/// Special functions, under SciPy's names.
namespace frit::special {

Array erf(const Array& x);
Array erfc(const Array& x);
Array erfinv(const Array& x);
/// The standard normal distribution function, its logarithm and its inverse.
Array ndtr(const Array& x);
Array log_ndtr(const Array& x);
Array ndtri(const Array& p);

/// log |gamma(x)|
Array gammaln(const Array& x);
Array digamma(const Array& x);
/// log |gamma(a) gamma(b) / gamma(a + b)|
Array betaln(const Array& a, const Array& b);

Array gamma(const Array& x);
Array beta(const Array& a, const Array& b);
/// gamma(n + 1), and 0 for a negative n.
Array factorial(const Array& n);
/// The ways to choose k of n, and 0 unless 0 <= k <= n.
Array comb(const Array& n, const Array& k);
/// The nth derivative of digamma.
Array polygamma(const Array& n, const Array& x);
/// Riemann's function, and Hurwitz's sum of (k + q)^-x, which needs x > 1.
Array zeta(const Array& x);
Array zeta(const Array& x, const Array& q);
/// The regularised incomplete gamma functions, and the incomplete beta function.
Array gammainc(const Array& a, const Array& x);
Array gammaincc(const Array& a, const Array& x);
Array betainc(const Array& a, const Array& b, const Array& x);
/// exp(x^2) erfc(x)
Array erfcx(const Array& x);
/// Modified Bessel functions of the first kind, and the same times exp(-|x|).
Array i0(const Array& x);
Array i0e(const Array& x);
Array i1(const Array& x);
Array i1e(const Array& x);

/// 1 / (1 + exp(-x)), its logarithm and its inverse.
Array expit(const Array& x);
Array log_expit(const Array& x);
Array logit(const Array& p);
/// log(1 + exp(x))
Array softplus(const Array& x);

/// x log(y) and x log(1 + y), but 0 where x is 0.
Array xlogy(const Array& x, const Array& y);
Array xlog1py(const Array& x, const Array& y);
/// -x log(x), with its limit at 0, and -infinity below.
Array entr(const Array& x);
/// x log(x / y), with its limits at 0, and infinity below.
Array rel_entr(const Array& x, const Array& y);

/// log(sum(weights * exp(x))), without overflow.
Array logsumexp(const Array& x, const Axes& axes = {}, bool keepdims = false,
                const std::optional<Array>& weights = {});
struct SignedLogSum {
  Array logabs;
  Array sign;
};
/// The same for a sum that may be negative: the logarithm of its magnitude, and its sign.
SignedLogSum signed_logsumexp(const Array& x, const Axes& axes = {}, bool keepdims = false,
                              const std::optional<Array>& weights = {});
/// exp(x), scaled to sum to 1 over the axes, and the logarithm of that.
Array softmax(const Array& x, const Axes& axes = {});
Array log_softmax(const Array& x, const Axes& axes = {});

}  // namespace frit::special
