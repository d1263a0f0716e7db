#include "transforms/autodiff/elementwise_rules.h"

#include <array>
#include <numbers>

#include "base/fail.h"
#include "transforms/autodiff/zeros.h"

namespace frit::transforms {
namespace {

using enum ScalarOp;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kSlopeOfErf = 2 * std::numbers::inv_sqrtpi;

NodePtr square(const NodePtr& x) { return x * x; }
NodePtr one_for_zero(const NodePtr& x) { return select(is_zero(x), number_like(x, 1), x); }

// The product keeps the digits near 1, and the difference those of its derivative near 0.
NodePtr one_minus_square(const NodePtr& x) {
  return select(compute(Less, compute(Abs, x), 0.5), 1 - square(x), (1 - x) * (x + 1));
}

// Zero and NaN are their own signs.
NodePtr sign(const NodePtr& x, Mark mark = Mark::None) {
  const NodePtr zero = number_like(x, 0);
  // Rounding gives the sign a zero derivative at 0 too.
  const NodePtr rest = select(compute(Less, x, zero), number_like(x, -1), compute(Floor, x));
  return marked_node(mark, Select, x->type, {compute(Less, zero, x), number_like(x, 1), rest});
}

// Plain arithmetic, so that it has derivatives itself: reflection into x >= 1/2, the recurrence up
// to where the asymptotic series is exact in float64, then that series.
NodePtr trigamma(const NodePtr& x) {
  constexpr int kShift = 12;
  constexpr std::array kBernoulli = {7.0 / 6,  -691.0 / 2730, 5.0 / 66, -1.0 / 30,
                                     1.0 / 42, -1.0 / 30,     1.0 / 6};
  const NodePtr reflects = compute(Less, x, 0.5);
  const NodePtr y = select(reflects, 1 - x, x);
  const NodePtr inverse = 1 / (y + kShift);
  NodePtr series = number_like(x, 0);
  for (const double coefficient : kBernoulli) series = (series + coefficient) * square(inverse);
  NodePtr sum = (series + (inverse * 0.5) + 1) * inverse;
  for (int k = kShift - 1; k >= 0; --k) sum = sum + (1 / square(y + k));
  const NodePtr sine = compute(Sin, (x - compute(Round, x)) * pi);
  return select(reflects, square(pi / sine) - sum, sum);
}

// 1 - r^2 loses its digits as r nears 1. There it is exp(-2 |x|) (1 + |r|)^2. The magnitudes are
// not `Abs`, whose higher derivatives cost more.
NodePtr tanh_slope(const NodePtr& x, const NodePtr& r) {
  const NodePtr size = compute(CopySign, r, 1);
  return select(compute(Less, size, 0.75), 1 - square(r),
                compute(Exp, compute(CopySign, x, 1) * -2) * square(size + 1));
}

// The derivative of r = op(x), for the operations whose tangent is t times that.
NodePtr slope(ScalarOp op, const NodePtr& x, const NodePtr& r) {
  switch (op) {
    case Abs: return sign(x, Mark::SlopeOfAbs);
    case Sqrt: return 0.5 / r;
    case Exp: return r;
    case Exp2: return r * ln2;
    case Expm1: return compute(Exp, x);
    case Log: return 1 / x;
    case Log2: return (1 / ln2) / x;
    case Log10: return (1 / ln10) / x;
    case Log1p: return 1 / (x + 1);
    case Sin: return compute(Cos, x);
    case Cos: return -compute(Sin, x);
    case Tan: return square(r) + 1;
    case Asin: return 1 / compute(Sqrt, one_minus_square(x));
    case Acos: return -1 / compute(Sqrt, one_minus_square(x));
    case Atan: return 1 / (square(x) + 1);
    case Sinh: return compute(Cosh, x);
    case Cosh: return compute(Sinh, x);
    case Tanh: return tanh_slope(x, r);
    case Asinh: return 1 / compute(Hypot, x, 1);
    case Acosh: return 1 / (compute(Sqrt, x - 1) * compute(Sqrt, x + 1));
    case Atanh: return 1 / one_minus_square(x);
    case Cbrt: return (1.0 / 3) / square(r);
    case Erf: return compute(Exp, -square(x)) * kSlopeOfErf;
    case Erfc: return compute(Exp, -square(x)) * -kSlopeOfErf;
    case Erfinv: return compute(Exp, square(r)) * (1 / kSlopeOfErf);
    case Lgamma: return compute(Digamma, x);
    case Digamma: return trigamma(x);
    default: internal_error("an operation has no slope");
  }
}

// The two operands of an operation, its result, and the operands' tangents.
struct Binary {
  NodePtr x;
  NodePtr y;
  NodePtr r;
  NodePtr dx;
  NodePtr dy;
  TermMaker term;

  NodePtr along_x(const NodePtr& slope) const { return dx ? term(0, dx, slope) : nullptr; }
  NodePtr along_y(const NodePtr& slope) const { return dy ? term(1, dy, slope) : nullptr; }
};

NodePtr difference(const NodePtr& first, const NodePtr& second) {
  if (!second) return first;
  return first ? first - second : -second;
}

NodePtr product_tangent(const Binary& at) {
  // A square costs one product for each element: the tangent, or its transpose, is often a scalar.
  if (at.x == at.y && at.dx && at.dy) return at.term(0, at.dx + at.dy, at.x);
  return add_tangents(at.along_x(at.y), at.along_y(at.x));
}

// The slope r / y is never formed, since it can leave the range of floats where its product does
// not.
NodePtr quotient_tangent(const Binary& at) {
  return at.term(0, difference(at.dx, at.along_y(at.r)), 1 / at.y);
}

// A known exponent stays known, so that the next derivative can tell a polynomial from a root.
NodePtr one_less(const NodePtr& exponent) {
  if (!exponent->is_immediate()) return exponent - 1;
  const DType dtype = exponent->dtype();
  const double less = decode<double>(dtype, exponent->operation.bits()) - 1;
  return exponent->literal ? graph::literal(dtype, encode(dtype, less))
                           : graph::constant(dtype, less);
}

// x^0 does not vary with x, nor a power that is 0 with y.
NodePtr power_tangent(const Binary& at) {
  const NodePtr by_base = compute(Scale, at.y, compute(Power, at.x, one_less(at.y)));
  const NodePtr by_exponent =
      compute(Log, select(is_zero(at.r), number_like(at.x, 1), at.x)) * at.r;
  return add_tangents(at.along_x(by_base), at.along_y(by_exponent));
}

NodePtr extremum_tangent(const Binary& at, const NodePtr& x_loses, const NodePtr& y_loses) {
  const NodePtr share =
      select(compute(Equal, at.x, at.y), number_like(at.x, 0.5), number_like(at.x, 1));
  return at.term(0, add_tangents(drop_where(x_loses, at.dx), drop_where(y_loses, at.dy)), share);
}

// The cosine or the sine of a point's direction. The origin has 0 for both.
NodePtr direction(const NodePtr& coordinate, const NodePtr& radius, Mark mark = Mark::None) {
  const NodePtr is_axial = compute(Or, is_zero(radius), is_infinite(coordinate));
  return marked_node(mark, Select, radius->type, {is_axial, sign(coordinate), coordinate / radius});
}

// Dividing twice by the radius cannot overflow as its square can.
NodePtr angle_tangent(const Binary& at) {
  const NodePtr radius = compute(Hypot, at.x, at.y);
  const NodePtr divisor = one_for_zero(radius);
  return difference(at.along_x(direction(at.y, radius) / divisor),
                    at.along_y(direction(at.x, radius) / divisor));
}

NodePtr radius_tangent(const Binary& at) {
  return add_tangents(at.along_x(direction(at.x, at.r, Mark::SlopeOfAbs)),
                      at.along_y(direction(at.y, at.r, Mark::SlopeOfAbs)));
}

NodePtr select_tangent(const NodePtr& condition, const NodePtr& if_true, const NodePtr& if_false) {
  if (if_true && if_false) return select(condition, if_true, if_false);
  return if_true ? keep_where(condition, if_true) : drop_where(condition, if_false);
}

}  // namespace

NodePtr elementwise_tangent(ScalarOp op, NodeSpan operands, const NodePtr& result,
                            NodeSpan tangents, TermMaker term) {
  const std::size_t second = operands.size() > 1 ? 1 : 0;
  const Binary at{.x = operands[0],
                  .y = operands[second],
                  .r = result,
                  .dx = tangents[0],
                  .dy = tangents[second],
                  .term = term};
  switch (op) {
    case Convert: return graph::convert(at.dx, result->dtype());
    case Select: return select_tangent(at.x, tangents[1], tangents[2]);
    case Add: return add_tangents(at.dx, at.dy);
    case Subtract: return difference(at.dx, at.dy);
    case Multiply: return product_tangent(at);
    case Divide: return quotient_tangent(at);
    case Remainder: return difference(at.dx, scale(at.dy, compute(FloorDivide, at.x, at.y)));
    case Power: return power_tangent(at);
    case Fma: return add_tangents(product_tangent(at), tangents[2]);
    case Scale: return add_tangents(at.along_x(at.y), at.along_y(at.x));
    case Negate: return -at.dx;
    case Minimum: return extremum_tangent(at, compute(Less, at.y, at.x), compute(Less, at.x, at.y));
    case Maximum: return extremum_tangent(at, compute(Less, at.x, at.y), compute(Less, at.y, at.x));
    case CopySign: return scale(at.dx, sign(at.x) * sign(at.r));
    case Atan2: return angle_tangent(at);
    case Hypot: return radius_tangent(at);

    case Abs:
    case Sqrt:
    case Exp:
    case Exp2:
    case Expm1:
    case Log:
    case Log2:
    case Log10:
    case Log1p:
    case Sin:
    case Cos:
    case Tan:
    case Asin:
    case Acos:
    case Atan:
    case Sinh:
    case Cosh:
    case Tanh:
    case Asinh:
    case Acosh:
    case Atanh:
    case Cbrt:
    case Erf:
    case Erfc:
    case Erfinv:
    case Lgamma:
    case Digamma: return at.along_x(slope(op, at.x, result));

    case Bitcast:
    case FloorDivide:
    case Floor:
    case Ceil:
    case Truncate:
    case Round:
    case Equal:
    case NotEqual:
    case Less:
    case LessEqual:
    case And:
    case Or:
    case Xor:
    case Not:
    case ShiftLeft:
    case ShiftRight:
    case ThreefryFirst:
    case ThreefrySecond: break;
  }
  return nullptr;
}

}  // namespace frit::transforms
