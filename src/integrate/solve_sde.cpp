#include "base/shape_math.h"
#include "integrate/stepper.h"
#include "ops/core/operands.h"

namespace frit::integrate {
namespace {

using namespace solvers;

// Each step's number is folded into the key as 32 bits.
constexpr double kMostSteps = 4e9;

struct Path {
  Array t;
  Array y;
  Array steps;

  auto fields() { return std::tie(t, y, steps); }
};

struct Process {
  Recorded drift;
  Recorded diffusion;
  random::Key key;
  Array t0;
  Array dt;

  Path stepped(const Path& now, const Array& t) const {
    const Array spread = diffusion(now.t, now.y);
    const bool mixes = spread.ndim() > now.y.ndim();
    const Array step = t - now.t;
    const Array noise =
        sqrt(step) * random::normal(random::fold_in(key, now.steps),
                                    mixes ? Shape{spread.shape().back()} : now.y.shape(),
                                    t.dtype());
    return {
        t,
        now.y + (step * drift(now.t, now.y)) + (mixes ? sum(spread * noise, -1) : spread * noise),
        now.steps + 1};
  }

  // A time that rounding has moved off the grid is taken to be on it.
  Path advanced(const Path& from, const Array& t) const {
    const auto on_grid = [&](const Array& time, int side) {
      const Array position = (time - t0) / dt;
      const Array slack = minimum(8 * epsilon(t) * (abs(time) + abs(t0)) / dt, 0.25);
      return (side < 0 ? floor(position + slack) : ceil(position - slack)).astype(DType::Int64);
    };
    const Array end = on_grid(t, 1);
    const auto take = [&](const Array& k, const Path& now) {
      const Array next = asarray(k) + 1;
      return stepped(now, where(next == end, t, t0 + (real_like(t, next) * dt)));
    };
    return fori_loop(on_grid(from.t, -1), where(t > from.t, end, 0), take, from);
  }
};

}  // namespace

SdeSolution solve_sde(const Field& drift, const Field& diffusion, const Array& t0, const Array& t1,
                      const Array& y0, const random::Key& key, const Array& dt,
                      const std::optional<Array>& t_eval) {
  if (t0.ndim() != 0 || t1.ndim() != 0 || dt.ndim() != 0)
    fail(ErrorKind::Value, "solve_sde: the ends of t_span and dt must be scalars");
  const Array y = as_real("solve_sde", y0);
  const Arrays start = {real_like(y, t0), y};
  const Array end = real_like(y, t1);
  const Array step = refuse_if(
      !((dt > 0) & (t1 >= t0) & ((t1 - t0) / dt < kMostSteps)), real_like(y, dt),
      "solve_sde: t_span must go forwards, and dt must be positive and give under 4e9 steps");
  const auto on_state = [&](const Field& field, bool may_mix) {
    return Recorded(
        [&](ArraySpan at) {
          const Array value = field(at[0], at[1]);
          const bool mixes = may_mix && value.ndim() == y.ndim() + 1 && value.size() > 1;
          const Shape shape = mixes ? concatenated(y.shape(), {value.shape().back()}) : y.shape();
          return Arrays{conformed("solve_sde",
                                  value.ndim() == 0 ? broadcast_to(value, shape) : value,
                                  {y.dtype(), shape})};
        },
        start);
  };
  // A step that is refused must not start a loop without end.
  const Process process{on_state(drift, false), on_state(diffusion, true), key, start[0],
                        where((end - start[0]) / step < kMostSteps, step, kInfinity)};
  const Array times =
      t_eval ? checked_times("solve_sde", *t_eval, start[0], end) : stack({start[0], end});
  const auto visit = [&](const Path& before, const Array& t) {
    const Path after = process.advanced(before, t);
    return std::pair(after, after.y);
  };
  const auto [last, rows] =
      as_one_program([&] { return scan(visit, Path{start[0], y, integer(0)}, times); });
  return {times, moveaxis(rows, 0, -1), all(isfinite(last.y)), last.steps};
}

}  // namespace frit::integrate
