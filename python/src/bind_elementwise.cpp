#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/piecewise.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "ufunc.h"

namespace frit::python {
namespace {

void def_arithmetic(nb::module_& module) {
  def_ufuncs(module,
             {
                 {{"add"}, add, "x1 + x2. Integers wrap."},
                 {{"subtract"}, subtract, "x1 - x2."},
                 {{"multiply"}, multiply, "x1 * x2."},
                 {{"divide", "true_divide"}, divide, "x1 / x2, as floats."},
                 {{"floor_divide"}, floor_divide, "x1 // x2. An integer divided by 0 gives 0."},
                 {{"remainder", "mod"}, remainder, "x1 % x2, which has the sign of x2."},
                 {{"power", "pow"}, power, "x1 ** x2."},
                 {{"negative"}, negative, "-x."},
                 {{"positive"}, positive, "+x."},
                 {{"absolute", "abs"}, abs, "The magnitude of x."},
                 {{"sign"}, sign, "-1, 0 or 1, as x is negative, zero or positive."},
                 {{"square"}, square, "x * x."},
                 {{"reciprocal"}, reciprocal, "1 / x, in the dtype of x."},
                 {{"sqrt"}, sqrt, "The square root, correctly rounded."},
                 {{"copysign"}, copysign, "The magnitude of x1 with the sign of x2."},
                 {{"nextafter"}, nextafter, "The float next to x1 in the direction of x2."},
                 {{"minimum"}, minimum, "The lesser of x1 and x2. NaN wins, and -0 is below +0."},
                 {{"maximum"}, maximum, "The greater of x1 and x2. NaN wins, and -0 is below +0."},
                 {{"floor"}, floor, "The greatest whole number that is not above x."},
                 {{"ceil"}, ceil, "The least whole number that is not below x."},
                 {{"trunc", "fix"}, trunc, "x without its fraction."},
                 {{"rint"}, rint, "The nearest whole number. Halves go to the even one."},
             });
}

void def_logic(nb::module_& module) {
  def_ufuncs(module, {
                         {{"equal"}, equal, "x1 == x2."},
                         {{"not_equal"}, not_equal, "x1 != x2."},
                         {{"less"}, less, "x1 < x2."},
                         {{"less_equal"}, less_equal, "x1 <= x2."},
                         {{"greater"}, greater, "x1 > x2."},
                         {{"greater_equal"}, greater_equal, "x1 >= x2."},
                         {{"isnan"}, isnan, "Whether x is NaN."},
                         {{"isinf"}, isinf, "Whether x is infinite."},
                         {{"isfinite"}, isfinite, "Whether x is neither infinite nor NaN."},
                         {{"signbit"}, signbit, "Whether the sign bit is set, as it is in -0.0."},
                         {{"logical_and"}, logical_and, "Whether both are non-zero."},
                         {{"logical_or"}, logical_or, "Whether either is non-zero."},
                         {{"logical_xor"}, logical_xor, "Whether exactly one is non-zero."},
                         {{"logical_not"}, logical_not, "Whether x is zero."},
                         {{"bitwise_and"}, bitwise_and, "x1 & x2."},
                         {{"bitwise_or"}, bitwise_or, "x1 | x2."},
                         {{"bitwise_xor"}, bitwise_xor, "x1 ^ x2."},
                         {{"invert", "bitwise_invert", "bitwise_not"}, invert, "~x."},
                         {{"left_shift", "bitwise_left_shift"}, left_shift, "x1 << x2."},
                         {{"right_shift", "bitwise_right_shift"}, right_shift, "x1 >> x2."},
                     });
}

void def_elementary(nb::module_& module) {
  def_ufuncs(module,
             {
                 {{"exp"}, exp, "e ** x."},
                 {{"exp2"}, exp2, "2 ** x."},
                 {{"expm1"}, expm1, "exp(x) - 1, accurate near 0."},
                 {{"log"}, log, "The natural logarithm."},
                 {{"log2"}, log2, "The logarithm to base 2."},
                 {{"log10"}, log10, "The logarithm to base 10."},
                 {{"log1p"}, log1p, "log(1 + x), accurate near 0."},
                 {{"logaddexp"}, logaddexp, "log(exp(x1) + exp(x2)), without overflow."},
                 {{"sin"}, sin, "The sine of an angle in radians."},
                 {{"cos"}, cos, "The cosine of an angle in radians."},
                 {{"tan"}, tan, "The tangent of an angle in radians."},
                 {{"arcsin", "asin"}, asin, "The inverse sine, in [-pi/2, pi/2]."},
                 {{"arccos", "acos"}, acos, "The inverse cosine, in [0, pi]."},
                 {{"arctan", "atan"}, atan, "The inverse tangent, in [-pi/2, pi/2]."},
                 {{"arctan2", "atan2"}, atan2, "The angle of the point (x2, x1), in [-pi, pi]."},
                 {{"sinh"}, sinh, "The hyperbolic sine."},
                 {{"cosh"}, cosh, "The hyperbolic cosine."},
                 {{"tanh"}, tanh, "The hyperbolic tangent."},
                 {{"arcsinh", "asinh"}, asinh, "The inverse hyperbolic sine."},
                 {{"arccosh", "acosh"}, acosh, "The inverse hyperbolic cosine."},
                 {{"arctanh", "atanh"}, atanh, "The inverse hyperbolic tangent."},
                 {{"hypot"}, hypot, "sqrt(x1**2 + x2**2), without overflow."},
                 {{"cbrt"}, cbrt, "The cube root."},
             });
}

ArrayObject made_finite(const ArrayLike& x, bool copy, const Array& nan,
                        const std::optional<Array>& posinf, const std::optional<Array>& neginf) {
  const bool is_in_place = !copy && (as_handle(x) != nullptr || is_numpy_value(x));
  return deliver("nan_to_num", nan_to_num(to_array(x), nan, posinf, neginf),
                 is_in_place ? x.ptr() : Py_None);
}

void def_piecewise(nb::module_& module) {
  def_ufuncs(module,
             {
                 {{"deg2rad", "radians"}, deg2rad, "An angle in degrees, in radians."},
                 {{"rad2deg", "degrees"}, rad2deg, "An angle in radians, in degrees."},
                 {{"fabs"}, fabs, "The magnitude of x, as a float."},
                 {{"float_power"}, float_power, "x1 ** x2, in float64."},
                 {{"fmod"}, fmod, "The remainder that has the sign of x1, as in C."},
                 {{"sinc"}, sinc, "sin(pi x) / (pi x), and 1 at 0."},
                 {{"logaddexp2"}, logaddexp2, "log2(2 ** x1 + 2 ** x2), without overflow."},
                 {{"heaviside"}, heaviside, "0 where x1 is below 0, 1 above it, and x2 at 0."},
                 {{"fmin"}, fmin, "The lesser of x1 and x2. A number wins over NaN."},
                 {{"fmax"}, fmax, "The greater of x1 and x2. A number wins over NaN."},
                 {{"isposinf"}, isposinf, "Whether x is +inf."},
                 {{"isneginf"}, isneginf, "Whether x is -inf."},
             });
  module.def("nan_to_num", made_finite, "x"_a, "copy"_a = true, "nan"_a = 0.0,
             "posinf"_a = nb::none(), "neginf"_a = nb::none(),
             "Replace NaN and the infinities, these by default with the largest finite numbers.");
  module.def("select", frit::select, "condlist"_a, "choicelist"_a, "default"_a = 0,
             "The choice whose condition is the first to hold, or the default.");
}

Anything log_sum(const Array& x, const Axes& axes, const std::optional<Array>& weights,
                 bool keepdims, bool with_sign) {
  if (!with_sign) return wrap(special::logsumexp(x, axes, keepdims, weights));
  const auto [logabs, sign] = special::signed_logsumexp(x, axes, keepdims, weights);
  return nb::make_tuple(logabs, sign);
}

void def_special(nb::module_ module) {
  def_ufuncs(
      module,
      {
          {{"erf"}, special::erf, "The error function."},
          {{"erfc"}, special::erfc, "1 - erf(x), accurate for large x."},
          {{"erfinv"}, special::erfinv, "The inverse of the error function."},
          {{"ndtr"}, special::ndtr, "The standard normal distribution function."},
          {{"log_ndtr"}, special::log_ndtr, "log(ndtr(x)), without underflow."},
          {{"ndtri"}, special::ndtri, "The inverse of ndtr."},
          {{"gammaln"}, special::gammaln, "log |gamma(x)|."},
          {{"psi", "digamma"}, special::digamma, "The derivative of gammaln."},
          {{"betaln"}, special::betaln, "log |beta(x1, x2)|."},
          {{"gamma"}, special::gamma, "The gamma function."},
          {{"beta"}, special::beta, "gamma(x1) * gamma(x2) / gamma(x1 + x2)."},
          {{"gammainc"},
           special::gammainc,
           "The regularised lower incomplete gamma function of x1, up to x2."},
          {{"gammaincc"}, special::gammaincc, "1 - gammainc(x1, x2), accurate for large x2."},
          {{"erfcx"}, special::erfcx, "exp(x**2) * erfc(x), without overflow."},
          {{"i0"}, special::i0, "The modified Bessel function of the first kind and order 0."},
          {{"i0e"}, special::i0e, "exp(-abs(x)) * i0(x), without overflow."},
          {{"i1"}, special::i1, "The modified Bessel function of the first kind and order 1."},
          {{"i1e"}, special::i1e, "exp(-abs(x)) * i1(x), without overflow."},
          {{"expit"}, special::expit, "The logistic function, 1 / (1 + exp(-x))."},
          {{"log_expit"}, special::log_expit, "log(expit(x)), without underflow."},
          {{"logit"}, special::logit, "The inverse of expit, log(x / (1 - x))."},
          {{"softplus"}, special::softplus, "log(1 + exp(x)), without overflow."},
          {{"xlogy"}, special::xlogy, "x1 * log(x2), and 0 where x1 is 0."},
          {{"xlog1py"}, special::xlog1py, "x1 * log1p(x2), and 0 where x1 is 0."},
          {{"entr"}, special::entr, "-x * log(x), with its limit at 0."},
          {{"rel_entr"}, special::rel_entr, "x1 * log(x1 / x2), with its limits."},
      });
  module.def("betainc", special::betainc, "a"_a, "b"_a, "x"_a,
             "The regularised incomplete beta function.");
  module.def("polygamma", special::polygamma, "n"_a, "x"_a, "The nth derivative of digamma.");
  module.def(
      "zeta",
      [](const Array& x, const std::optional<Array>& q) {
        return q ? special::zeta(x, *q) : special::zeta(x);
      },
      "x"_a, "q"_a = nb::none(),
      "Riemann's zeta function or, with q, Hurwitz's sum of (k + q)**-x for x > 1.");
  module.def("_factorial", special::factorial);
  module.def("_comb", special::comb);
  module.def("logsumexp", log_sum, "a"_a, "axis"_a = nb::none(), "b"_a = nb::none(),
             "keepdims"_a = false, "return_sign"_a = false,
             "log(sum(b * exp(a))) without overflow, or that of its magnitude and its sign.");
  module.def("softmax", special::softmax, "x"_a, "axis"_a = nb::none(),
             "exp(x), scaled to sum to 1 over the axes.");
  module.def("log_softmax", special::log_softmax, "x"_a, "axis"_a = nb::none(),
             "log(softmax(x)), without underflow.");
}

constexpr std::string_view kClip = "clip";

ArrayObject clip_either(const Array& x, const std::optional<Array>& min,
                        const std::optional<Array>& max, const Anything& out,
                        const std::optional<Array>& a_min, const std::optional<Array>& a_max) {
  if ((a_min && min) || (a_max && max)) fail(ErrorKind::Type, "clip: a bound is given twice");
  return deliver("clip", clip(x, a_min ? a_min : min, a_max ? a_max : max), out);
}

Anything where_or_nonzero(const Array& condition, const std::optional<Array>& x,
                          const std::optional<Array>& y) {
  if (x && y) return wrap(where(condition, *x, *y));
  if (x || y) fail(ErrorKind::Value, "where: give both x and y, or neither");
  return nb::cast(nonzero(condition));
}

Array is_close(const Array& x, const Array& y, const Array& rtol, const Array& atol,
               bool equal_nan) {
  return isclose(x, y, rtol, atol, equal_nan);
}

Array all_close(const Array& x, const Array& y, const Array& rtol, const Array& atol,
                bool equal_nan) {
  return all(isclose(x, y, rtol, atol, equal_nan));
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  bind_ufunc_class(module);
  def_arithmetic(module);
  def_logic(module);
  def_elementary(module);
  def_piecewise(module);
  def_special(module.def_submodule("special", "Special functions, under SciPy's names."));

  def_with_method(module, "clip", clip_either, "min"_a = nb::none(), "max"_a = nb::none(),
                  "out"_a = nb::none(), nb::kw_only(), "a_min"_a = nb::none(),
                  "a_max"_a = nb::none(),
                  "The elements, limited to an interval. None leaves a side open.",
                  nb::call_policy<Paired<kClip>>());
  def_with_method(module, "round", with_out("round", round), "decimals"_a = 0, "out"_a = nb::none(),
                  "Round to a number of decimals. Halves go to the even neighbour.");
  module.attr("around") = module.attr("round");
  module.def("where", where_or_nonzero, "condition"_a, "x"_a = nb::none(), "y"_a = nb::none(),
             "x where the condition holds and y elsewhere. Without them, nonzero(condition).");
  module.def("fma", fma, "x"_a, "y"_a, "z"_a, "x * y + z, rounded once.");
  module.def("isclose", is_close, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8,
             "equal_nan"_a = false, "Whether |a - b| <= atol + rtol * |b|, for each element.");
  module.def("allclose", all_close, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8,
             "equal_nan"_a = false, "Whether isclose holds everywhere, as a bool scalar.");
  module.def("array_equal", array_equal, "a1"_a, "a2"_a, "equal_nan"_a = false,
             "Whether the shapes and all the elements are equal, as a bool scalar.");
}

}  // namespace frit::python
