#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "frit/random.h"

/// Differential equations and integrals, under SciPy's names. Each function is traced once.
/// Derivatives come from steps that are chosen to suit them too.
namespace frit::integrate {

/// Of the time, a scalar, and the state, which may have any shape.
using Field = std::function<Array(const Array& t, const Array& y)>;

/// Dormand and Prince's explicit methods of orders 5 and 8, and an implicit one for stiff systems.
enum class Method : std::uint8_t { Rk45, Dop853, Radau };

/// Happens where a scalar function crosses zero.
struct Event {
  Field function;
  /// The solution ends when it has happened this often, unless that is 0.
  std::int64_t terminal = 0;
  /// Only a rising crossing counts if this is positive, and only a falling one if it is negative.
  int direction = 0;
};

struct IvpOptions {
  Method method = Method::Rk45;
  /// Sorted times within the span. Without them, the result has the first time and the last.
  std::optional<Array> t_eval;
  /// Gives the end of every step instead. It reads values, so it cannot be traced.
  bool keeps_steps = false;
  std::vector<Event> events;
  /// Both broadcast to the state's shape. `rtol` counts as at least 100 times the dtype's epsilon.
  Array rtol = 1e-3;
  Array atol = 1e-6;
  std::optional<Array> first_step;
  Array max_step = std::numeric_limits<double>::infinity();
  /// Radau's Jacobian, for a function that frit cannot differentiate.
  Field jac;
  /// It fails after this many steps, rejected ones included.
  Array max_steps = 1'000'000;
  /// It fails when an event that is not terminal happens more often than this.
  std::int64_t max_events = 32;
};

enum class Failure : std::uint8_t { None, StepTooSmall, TooManySteps, TooManyEvents };

struct IvpSolution {
  Array t;
  /// The state's axes, and then time. It is NaN at the times that were not reached.
  Array y;
  /// For each event, its times and states along the first axis. NaN fills the unused places.
  std::vector<Array> t_events;
  std::vector<Array> y_events;
  /// 0 at the end of the span, 1 at a terminal event, and -1 at a failure.
  Array status;
  Array success;
  /// A `Failure`, as an integer.
  Array failure;
  /// Where it stopped.
  Array last_t;
  /// The calls of the function, the Jacobians and the factorisations.
  Array nfev;
  Array njev;
  Array nlu;
};

/// Solves dy/dt = fun(t, y) from (t0, y0) to t1, which may be before t0. Times have the precision
/// of y.
IvpSolution solve_ivp(const Field& fun, const Array& t0, const Array& t1, const Array& y0,
                      const IvpOptions& options = {});

struct SdeSolution {
  Array t;
  Array y;
  /// Whether the path stayed finite.
  Array success;
  Array nfev;
};

/// Euler and Maruyama's method for Itô's dy = drift dt + diffusion dW. The diffusion has the shape
/// of y, for independent noises, or one more axis for the noises that it mixes. Steps end at t0 + k
/// dt, and at each time of `t_eval`, which by default has t0 and t1.
SdeSolution solve_sde(const Field& drift, const Field& diffusion, const Array& t0, const Array& t1,
                      const Array& y0, const random::Key& key, const Array& dt,
                      const std::optional<Array>& t_eval = {});

struct QuadOptions {
  Array epsabs = 1.49e-8;
  Array epsrel = 1.49e-8;
  /// The most intervals.
  std::int64_t limit = 200;
};

struct Integral {
  /// NaN if the tolerance could not be met.
  Array value;
  Array error;
};

/// The integral of a function of a scalar, which may give an array. The limits may be infinite.
Integral quad(const std::function<Array(const Array&)>& f, const Array& a, const Array& b,
              const QuadOptions& options = {});

}  // namespace frit::integrate
