// The gamma distribution, and those that are made from it.

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/reductions.h"
#include "ops/core/without_derivative.h"
#include "ops/special/incomplete.h"
#include "random/draw.h"
#include "random/implicit.h"
#include "random/loops.h"
#include "random/parameters.h"

namespace frit::random {
namespace {

/// A gamma variate, as body * exp(log_factor). For a small shape parameter the product underflows,
/// while ratios of such variates are still well defined.
struct Gamma {
  Array body;
  Array log_factor;

  Array over_exp(const Array& shift) const { return body * exp(log_factor - shift); }
};

/// Marsaglia and Tsang (2000): d (1 + c x)^3 for an accepted normal x. Below 1, it draws for a + 1
/// and multiplies by a uniform to the power 1 / a.
Gamma draw_gamma(const Draw& draw, const Streams& streams, const Array& a) {
  const DType dtype = a.dtype();
  const Array fixed = ops::without_derivative(a);
  const Array d = where(fixed < 1, fixed + 2.0 / 3, fixed - 1.0 / 3);
  const Array c = (1.0 / 3) / sqrt(d);
  const Array accepted =
      first_accepted(streams, true, dtype, [&](const Array& first, const Array& second) {
        const Array x = standard_normal(first);
        const Array t = c * x;  // The test is written in t, since 1 + t loses it for a large d.
        const Array bound = 0.5 * x * x + d * (3 * log1p(t) - t * (3 + t * (3 + t)));
        return Proposal{x, log(open_uniform(second)) < bound};
      });
  const Array root = 1 + c * accepted;
  Array body = d * root * root * root;
  // The formula's own derivative would be biased, since it ignores which proposals are rejected.
  if (draw.may_move) {
    body = with_implicit_derivative(body, {where(a < 1, a + 1, a)},
                                    [](const Array& x, flat::ArraySpan shape) {
                                      return special::gamma_tails(shape[0], x, log(x)).below;
                                    });
  }
  const Array log_factor = log(open_uniform(streams.source(kSparePosition, dtype))) / a;
  return {body, where(a < 1, maximum(log_factor, -huge(dtype)), 0)};
}

/// The variates are scaled by this before they are added, so that the sum of huge ones is finite.
Array scale_for_sum(const Array& greatest) {
  constexpr double kHuge = 0x1p64;
  const Array one = Array(graph::constant(greatest.dtype(), 1));
  return where(greatest > kHuge, one / kHuge, one);
}

Array gamma_recipe(const Draw& draw) {
  return draw_gamma(draw, Streams(draw.key, draw.shape), draw.parameters[0]).over_exp(0);
}

Array chisquare_recipe(const Draw& draw) {
  return 2 * draw_gamma(draw, Streams(draw.key, draw.shape), 0.5 * draw.parameters[0]).over_exp(0);
}

Array beta_recipe(const Draw& draw) {
  const Streams streams(draw.key, draw.shape);
  const Gamma x = draw_gamma(draw, streams, draw.parameters[0]);
  const Gamma y = draw_gamma(draw, streams.labelled(1), draw.parameters[1]);
  const Array shift = maximum(x.log_factor, y.log_factor);
  const Array scale = scale_for_sum(maximum(x.body, y.body));
  const Array share = x.over_exp(shift) * scale;
  return share / (share + (y.over_exp(shift) * scale));
}

Array t_recipe(const Draw& draw) {
  const Streams streams(draw.key, draw.shape);
  const Array half_df = 0.5 * draw.parameters[0];
  const Gamma g = draw_gamma(draw, streams, half_df);
  const Array z = standard_normal(streams.labelled(1).source(0, draw.dtype));
  return z * sqrt(half_df / g.body) * exp(-0.5 * g.log_factor);
}

Array dirichlet_recipe(const Draw& draw) {
  const Gamma g = draw_gamma(draw, Streams(draw.key, draw.shape), draw.parameters[0]);
  const Array shares =
      g.over_exp(max(g.log_factor, -1, true)) * scale_for_sum(max(g.body, -1, true));
  return shares / sum(shares, -1, true);
}

}  // namespace

Array gamma(const Key& key, const Array& a, const std::optional<Shape>& shape, DType dtype) {
  return sample(gamma_recipe,
                make_draw("gamma", key, shape, dtype, {positive("gamma", "a", a, dtype)}));
}

Array chisquare(const Key& key, const Array& df, const std::optional<Shape>& shape, DType dtype) {
  return sample(chisquare_recipe, make_draw("chisquare", key, shape, dtype,
                                            {positive("chisquare", "df", df, dtype)}));
}

Array beta(const Key& key, const Array& a, const Array& b, const std::optional<Shape>& shape,
           DType dtype) {
  return sample(beta_recipe,
                make_draw("beta", key, shape, dtype,
                          {positive("beta", "a", a, dtype), positive("beta", "b", b, dtype)}));
}

Array t(const Key& key, const Array& df, const std::optional<Shape>& shape, DType dtype) {
  return sample(t_recipe, make_draw("t", key, shape, dtype, {positive("t", "df", df, dtype)}));
}

Array dirichlet(const Key& key, const Array& alpha, const std::optional<Shape>& shape,
                DType dtype) {
  if (alpha.ndim() == 0 || alpha.shape().back() == 0) {
    fail(ErrorKind::Value,
         "dirichlet: alpha needs a last axis with one entry for each category, "
         "but has shape ",
         alpha.shape());
  }
  const auto whole = shape ? std::optional(concatenated(*shape, {alpha.shape().back()})) : shape;
  return sample(dirichlet_recipe, make_draw("dirichlet", key, whole, dtype,
                                            {positive("dirichlet", "alpha", alpha, dtype)}));
}

}  // namespace frit::random
