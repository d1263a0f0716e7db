// Radau IIA of order 5, after Hairer and Wanner's second volume. A change of basis splits Newton's
// system for the three stages into a real one and a complex one, each of the state's size.

#include <array>
#include <cmath>
#include <complex>

#include "frit/linalg.h"
#include "integrate/stepper.h"
#include "solvers/implicit.h"

namespace frit::integrate {
namespace {

using namespace solvers;
using Row = std::array<double, 3>;
using Matrix = std::array<Row, 3>;

constexpr double kRootOfSix = 2.449489742783178;
constexpr Row kNodes = {(4 - kRootOfSix) / 10, (4 + kRootOfSix) / 10, 1};
constexpr Matrix kWeights = {{{(88 - (7 * kRootOfSix)) / 360, (296 - (169 * kRootOfSix)) / 1800,
                               (-2 + (3 * kRootOfSix)) / 225},
                              {(296 + (169 * kRootOfSix)) / 1800, (88 + (7 * kRootOfSix)) / 360,
                               (-2 - (3 * kRootOfSix)) / 225},
                              {(16 - kRootOfSix) / 36, (16 + kRootOfSix) / 36, 1.0 / 9}}};
// The eigenvalues of the inverse of those weights, and the basis of its eigenvectors.
constexpr double kRealEigenvalue = 3.637834252744496;
constexpr std::complex<double> kComplexEigenvalue(2.6810828736277523, -3.050430199247411);
constexpr Matrix kFromBasis = {{{0.09443876248897524, -0.1412552950209542, 0.03002919410514742},
                                {0.2502131229653333, 0.20412935229379994, -0.3829421127572619},
                                {1, 1, 0}}};
constexpr Matrix kToBasis = {{{4.178718591551904, 0.32768282076106237, 0.5233764454994495},
                              {-4.178718591551904, -0.32768282076106237, 0.47662355450055044},
                              {0.5028726349457868, -2.571926949855605, 0.5960392048282249}}};
constexpr Row kErrorWeights = {(-13 - (7 * kRootOfSix)) / 3, (-13 + (7 * kRootOfSix)) / 3,
                               -1.0 / 3};
constexpr Matrix kInterpolant = {
    {{(13 + (7 * kRootOfSix)) / 3, (13 - (7 * kRootOfSix)) / 3, 1.0 / 3},
     {(-23 - (22 * kRootOfSix)) / 3, (-23 + (22 * kRootOfSix)) / 3, -8.0 / 3},
     {(10 + (15 * kRootOfSix)) / 3, (10 - (15 * kRootOfSix)) / 3, 10.0 / 3}}};

constexpr int kMostIterations = 6;
// A step that could grow by less than this stays as it is, and so do its factorisations.
constexpr double kLeastGrowth = 1.2;

Arrays mixed(const Matrix& matrix, const Arrays& rows) {
  return {weighted(matrix[0], rows), weighted(matrix[1], rows), weighted(matrix[2], rows)};
}

// Newton's method tolerates the rounding of an inverse, which is quicker to apply than LU factors.
struct Inverses {
  Array real;
  Array complex;
  // The step that they are for, or 0 if they must be made again.
  Array step;

  auto fields() { return std::tie(real, complex, step); }
};

struct Memory {
  Inverses inverses;
  // Of the last step that was accepted.
  Arrays polynomial;
  Array step;
  Array error;

  auto fields() { return std::tie(inverses, polynomial, step, error); }
};

struct Iteration {
  // The stages less the state, in the basis of eigenvectors.
  Arrays stages;
  Array change;
  Array rate;
  Array count;
  Array has_converged;
  Array has_failed;

  auto fields() { return std::tie(stages, change, rate, count, has_converged, has_failed); }
};

class Radau final : public Stepper {
 public:
  explicit Radau(const Equation& equation)
      : equation_(equation),
        field_(equation.field.detached()),
        jacobian_(equation.jacobian->detached()) {}

  int error_power() const override { return 4; }
  std::size_t coefficient_count() const override { return 3; }
  Arrays first_memory(const Position& start) const override {
    return tree_leaves(empty_memory(start.y));
  }

  Attempt attempt(const Position& from, const Array& step, const Arrays& leaves,
                  const Array& follows_rejection) const override {
    const Memory memory = with_leaves(empty_memory(from.y), leaves);
    const Position at = stop_gradient(from);
    const Array h = stop_gradient(step);
    const Array is_fresh = !(abs(h - memory.inverses.step) <= 1e-3 * abs(h));
    Inverses inverses = cond(
        is_fresh, [&](const Inverses&) { return inverted(at, h); },
        [](const Inverses& old) { return old; }, memory.inverses);
    const Iteration newton = iterate(at, h, inverses, guess(memory, h));
    const Arrays plain = mixed(kFromBasis, newton.stages);
    const Array error = estimate_error(at, h, inverses.real, plain, follows_rejection);
    const Array is_accepted = newton.has_converged & (error <= 1) & all(isfinite(plain[2]));

    // Gustafsson's controller also looks at the step before.
    const Array trend =
        where(memory.error > 0, minimum(h / memory.step * sqrt(sqrt(memory.error / error)), 1), 1);
    const Array safety =
        kSafety * ((2 * kMostIterations) + 1) / real_like(h, (2 * kMostIterations) + newton.count);
    const Array wanted = safety * trend / sqrt(sqrt(error));
    const Array is_slow = (newton.count > 2) & (newton.rate > 1e-3);
    const Array if_accepted =
        where(~is_slow & (wanted < kLeastGrowth), 1, clip(wanted, kLeastFactor, kGreatestFactor));
    const Array if_rejected = where(
        newton.has_converged, where(wanted > kLeastFactor, minimum(wanted, kSafety), kLeastFactor),
        where(is_fresh, real_like(h, 0.5), 1));
    inverses.step = where(is_slow | !is_accepted, 0, inverses.step);

    const Recorded residual(stack(plain), [&](const Array& stages) {
      return stages -
             (step * stack(mixed(kWeights, slopes(equation_.field, from, step, unstack(stages)))));
    });
    const Arrays stages = unstack(differentiated_at(stack(plain), newton.has_converged, residual));
    const Array y = from.y + stages[2];
    Memory next =
        either(is_accepted, Memory{inverses, mixed(kInterpolant, plain), h, error}, memory);
    next.inverses = std::move(inverses);
    const Array made = is_fresh.astype(DType::Int64);
    return {y,
            equation_.field(from.t + step, y),
            is_accepted,
            where(is_accepted, if_accepted, if_rejected),
            mixed(kInterpolant, stages),
            tree_leaves(next),
            {(3 * newton.count) + 1, made, 2 * made}};
  }

 private:
  static Memory empty_memory(const Array& y) {
    const Shape square = {y.size(), y.size()};
    return {{zeros(square, y.dtype()), zeros(square, promote_types(y.dtype(), DType::Complex64)),
             real_like(y, 0)},
            Arrays(3, zeros_like(y)),
            real_like(y, 1),
            real_like(y, 0)};
  }

  static Arrays slopes(const Recorded& field, const Position& from, const Array& step,
                       const Arrays& stages) {
    Arrays found;
    for (int i = 0; i < 3; ++i)
      found.push_back(field(from.t + (kNodes[i] * step), from.y + stages[i]));
    return found;
  }

  // Newton's method needs only a rough Jacobian. An unbounded one, as of sqrt(y) at 0, would damp
  // its corrections and the error's estimate to nothing, so it is taken a little way off.
  Array rough_jacobian(const Position& at, const Array& h) const {
    const Array offset = copysign(std::sqrt(epsilon(h)) * equation_.scale(at.y, at.y),
                                  where(at.y == 0, h * at.slope, at.y));
    const Array jacobian = jacobian_(at.t, at.y + offset);
    return where(isfinite(jacobian), jacobian, 0);
  }

  Inverses inverted(const Position& at, const Array& h) const {
    const Array jacobian = rough_jacobian(at, h);
    const Array identity = eye(at.y.size(), {}, 0, at.y.dtype());
    return {linalg::inv((kRealEigenvalue / h * identity) - jacobian, false),
            linalg::inv((kComplexEigenvalue * (identity / h)) - jacobian, false), h};
  }

  // The last step's polynomial, carried on.
  Arrays guess(const Memory& memory, const Array& h) const {
    Arrays stages;
    for (const double node : kNodes)
      stages.push_back(change(memory.polynomial, 1 + (node * h / memory.step)) -
                       change(memory.polynomial, ones_like(h)));
    return mixed(kToBasis, stages);
  }

  Iteration iterate(const Position& at, const Array& h, const Inverses& inverses,
                    const Arrays& start) const {
    const Array scale = equation_.scale(at.y, at.y);
    const Array rtol = min(equation_.rtol);
    const Array tolerance = maximum(10 * epsilon(h) / rtol, minimum(sqrt(rtol), 0.03));
    const auto improve = [&](const Iteration& now) {
      const Arrays& w = now.stages;
      const Arrays f = mixed(kToBasis, slopes(field_, at, h, mixed(kFromBasis, w)));
      const Array first = matmul(inverses.real, f[0] - (kRealEigenvalue / h * w[0]));
      const Array others =
          matmul(inverses.complex, make_complex(f[1], f[2]) -
                                       (kComplexEigenvalue * make_complex(w[1] / h, w[2] / h)));
      const Array change = sqrt((mean_square(first / scale) + mean_square(real(others) / scale) +
                                 mean_square(imag(others) / scale)) /
                                3);
      const Array rate = where(now.count == 0, 0, change / now.change);
      const Array left = rate / (1 - rate) * change;
      const Array has_converged =
          (change < 1e-3 * tolerance) | ((now.count > 0) & (rate < 1) & (left < tolerance));
      const Array is_hopeless =
          ~(rate < 1) | ~isfinite(change) |
          (left * power(rate, real_like(h, kMostIterations - 1 - now.count)) > tolerance);
      return Iteration{{w[0] + first, w[1] + real(others), w[2] + imag(others)},
                       change,
                       rate,
                       now.count + 1,
                       has_converged,
                       is_hopeless};
    };
    const auto goes_on = [](const Iteration& now) {
      return ~now.has_converged & ~now.has_failed & (now.count < kMostIterations);
    };
    return while_loop(
        goes_on, improve,
        Iteration{start, ones_like(h), zeros_like(h), integer(0), flag(false), flag(false)});
  }

  // After a rejection, one more pass keeps a very stiff component from inflating the estimate.
  Array estimate_error(const Position& at, const Array& h, const Array& inverse,
                       const Arrays& stages, const Array& follows_rejection) const {
    const Array scale = equation_.scale(at.y, at.y + stages[2]);
    const Array defect = weighted(kErrorWeights, stages) / h;
    const Array first = matmul(inverse, at.slope + defect);
    const Array error = cond(
        follows_rejection & (mean_square(first / scale) > 1),
        [&](const Array& rough) { return matmul(inverse, field_(at.t, at.y + rough) + defect); },
        [](const Array& rough) { return rough; }, first);
    return sqrt(mean_square(error / scale));
  }

  const Equation& equation_;
  Recorded field_;
  Recorded jacobian_;
};

}  // namespace

std::unique_ptr<Stepper> make_radau(const Equation& equation) {
  return std::make_unique<Radau>(equation);
}

}  // namespace frit::integrate
