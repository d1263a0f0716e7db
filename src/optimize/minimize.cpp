#include "optimize/line_search.h"

namespace frit::optimize {
namespace {

using namespace solvers;

enum Status : std::int8_t { Running = -1, Converged, OutOfIterations, Stalled, NotFinite };

// What the steps so far say about the Hessian: its inverse, or the last steps and changes of
// gradient.
struct Curvature {
  Array steps;
  std::optional<Array> changes;
  Array count;

  auto fields() { return std::tie(steps, changes, count); }

  Curvature forgotten_if(const Array& is_misleading) const {
    const Array kept =
        changes ? steps : where(is_misleading, eye(steps.shape()[0], {}, 0, steps.dtype()), steps);
    return {kept, changes, where(is_misleading, 0, count)};
  }

  // A pair that shows no upward bend is left out.
  Curvature updated(const Array& step, const Array& change) const {
    const Array product = inner_product(step, change);
    const Array bends = product > epsilon(step) * length(step) * length(change);
    if (changes) {
      const Array slot = where(bends, count % steps.shape()[0], -1);
      return {with_row(steps, slot, step), with_row(*changes, slot, change), count + bends};
    }
    const Array image = matmul(steps, change);
    const Array arm =
        (((1 + (inner_product(change, image) / product)) / 2 * step) - image) / product;
    return {where(bends, steps + (outer(arm, step) + outer(step, arm)), steps), {}, count + bends};
  }

  // The inverse Hessian times `vector`. Nocedal's recursion sees only the elements that `keep`
  // keeps.
  Array applied(const Array& vector, solvers::Function keep) const {
    if (!changes) return matmul(steps, vector);
    const std::int64_t room = steps.shape()[0];
    const Array used = minimum(count, room);
    const auto pair_at = [&](const Array& age) {
      const Array slot = (count - 1 - age) % room;
      return std::pair(keep(row_at(steps, slot)), keep(row_at(*changes, slot)));
    };
    // With each pair's weight and share, and the scale of the newest pair that bends.
    using State = std::tuple<Array, Array, Array, Array>;
    const auto remove = [&](const Array& age, const State& state) {
      const auto& [rest, weights, shares, scale] = state;
      const auto [step, change] = pair_at(asarray(age));
      const Array product = inner_product(step, change);
      const Array size = squared_length(change);
      const Array bends = product > epsilon(step) * length(step) * sqrt(size);
      const Array weight = where(bends, 1 / product, 0);
      const Array share = weight * inner_product(step, rest);
      return State{rest - (share * change), with_row(weights, age, weight),
                   with_row(shares, age, share),
                   where(bends & (scale == 0), product / size, scale)};
    };
    const Array none = zeros({room}, vector.dtype());
    const State removed =
        fori_loop(integer(0), used, remove, State{vector, none, none, real_like(vector, 0)});
    const auto restore = [&](const Array& position, const Array& result) {
      const Array age = used - 1 - position;
      const auto [step, change] = pair_at(age);
      const Array back = row_at(std::get<1>(removed), age) * inner_product(change, result);
      return result + ((row_at(std::get<2>(removed), age) - back) * step);
    };
    const Array& scale = std::get<3>(removed);
    return fori_loop(integer(0), used, restore, where(scale == 0, 1, scale) * std::get<0>(removed));
  }
};

struct Descent {
  Point point;
  Curvature curvature;
  Array last_decrease;
  Array status;
  Array iterations;
  Array evaluations;

  auto fields() {
    return std::tie(point, curvature, last_decrease, status, iterations, evaluations);
  }
};

struct Minimiser {
  Recorded objective;
  Box box;
  bool is_limited;
  std::int64_t memory;
  Array gtol;
  Array ftol;
  Array most_iterations;

  Array status_at(const Point& point, const Array& iterations) const {
    const Array slope = max(abs(box.where_free(point.x, point.gradient, point.gradient)));
    return where(!point.is_finite(), +NotFinite,
                 where(slope <= gtol, +Converged,
                       where(iterations < most_iterations, +Running, +OutOfIterations)));
  }

  Descent step(const Descent& now) const {
    const Point& point = now.point;
    const auto keep = [&](const Array& x) { return box.where_free(point.x, point.gradient, x); };
    const Array uphill = now.curvature.applied(keep(point.gradient), keep);
    const Array direction = -box.where_free(point.x, uphill, uphill);
    const Array is_first = now.curvature.count == 0;
    // Until it has seen every axis, the full matrix does not know the scale of a step.
    const Array repeated = 2.02 * now.last_decrease / -inner_product(point.gradient, direction);
    const Array usual =
        is_limited ? real_like(repeated, 1) : where(repeated > 0, minimum(repeated, 1), 1);
    const Search search = search_line(objective, box, point, direction,
                                      where(is_first, minimum(1 / length(direction), 1), usual));
    const Point& next = search.best;
    const Array decrease = point.value - next.value;
    const Array is_settled =
        is_limited ? search.meets_wolfe &
                         (decrease < ftol * maximum(maximum(abs(point.value), abs(next.value)), 1))
                   : flag(false);
    return {
        next,
        now.curvature.updated(next.x - point.x, next.gradient - point.gradient)
            .forgotten_if(!search.has_moved),
        decrease,
        where(is_settled, +Converged,
              where(is_first & !search.has_moved, +Stalled, status_at(next, now.iterations + 1))),
        now.iterations + 1,
        now.evaluations + search.evaluations};
  }

  Descent run(const Array& start) const {
    const Array x = box.nearest(start);
    const Arrays found = objective.results({&x, 1});
    const Point point{x, found[0], found[1]};
    const Array history = zeros({memory, x.size()}, x.dtype());
    const Curvature curvature = is_limited
                                    ? Curvature{history, history, integer(0)}
                                    : Curvature{eye(x.size(), {}, 0, x.dtype()), {}, integer(0)};
    return while_loop([](const Descent& now) { return now.status == +Running; },
                      [&](const Descent& now) { return step(now); },
                      Descent{point, curvature, real_like(x, 0), status_at(point, integer(0)),
                              integer(0), integer(1)});
  }
};

}  // namespace

Minimum minimize(const Function& fun, const Array& x0, const MinimizeOptions& options) {
  if (options.maxcor < 1) fail(ErrorKind::Value, "minimize: maxcor must be at least 1");
  const Array start = as_start("minimize", x0);
  const Box box("minimize", options.bounds, x0);
  const Recorded value(start, [&](const Array& x) {
    return conformed("minimize", fun(reshape(x, x0.shape())), {x.dtype()});
  });
  const Recorded objective(
      [&](ArraySpan x) {
        if (options.jac)
          return Arrays{value(x[0]),
                        ravel(conformed("minimize", options.jac(reshape(x[0], x0.shape())),
                                        {start.dtype(), x0.shape()}))};
        const auto [found, gradient] = value_and_gradient(value, x[0]);
        return Arrays{found, gradient};
      },
      {&start, 1});
  const bool is_limited = options.method == Method::LBfgsB || options.bounds;
  const bool is_single = start.dtype() == DType::Float32;
  const Minimiser minimiser{objective.detached(),
                            box.detached(),
                            is_limited,
                            options.maxcor,
                            options.gtol.value_or(is_single ? 3e-4 : 1e-5),
                            options.ftol.value_or(is_single ? 0 : 2.2e-9),
                            options.maxiter.value_or(is_limited ? 15000 : 200 * start.size())};
  const Descent last = as_one_program([&] { return minimiser.run(start); });
  const Array success = last.status == +Converged;
  const Array active = box.active(last.point.x, last.point.gradient);
  const Array x = box.differentiated(last.point.x, success, active, [&](const Array& at) {
    return objective.results({&at, 1})[1];
  });
  return {reshape(x, x0.shape()),
          box.least_value(x, success, active, value),
          reshape(objective.results({&x, 1})[1], x0.shape()),
          is_limited ? std::nullopt : std::optional(last.curvature.steps),
          last.status,
          success,
          last.iterations,
          last.evaluations};
}

}  // namespace frit::optimize
