#include "base/shape_math.h"
#include "integrate/integration.h"
#include "integrate/probe.h"
#include "ops/core/operands.h"

namespace frit::integrate {
namespace {

using namespace solvers;

// Steps that are kept come back to the host in chunks of about this many numbers.
constexpr std::int64_t kChunkElements = 1 << 14;

// The state as the vector that a method takes. Radau takes a complex one as its two parts.
struct Packing {
  Type type;
  bool splits;

  Array packed(const Array& y) const {
    return splits ? concatenate({ravel(real(y)), ravel(imag(y))}) : ravel(y);
  }
  // The vectors lie along the last axis.
  Array unpacked(const Array& vectors) const {
    const Shape shape =
        concatenated({vectors.shape().begin(), vectors.shape().end() - 1}, type.shape);
    if (!splits) return reshape(vectors, shape);
    const Arrays parts = split(vectors, 2, -1);
    return reshape(make_complex(parts[0], parts[1]), shape);
  }
};

Array as_tolerance(std::string_view name, const Array& given, const Packing& packing,
                   const Array& model) {
  const Shape& shape = packing.type.shape;
  if (!ops::broadcasts_to(given.shape(), shape))
    fail(ErrorKind::Value, "solve_ivp: ", name, " has shape ", given.shape(),
         ", but the state has ", shape);
  const Array tolerance = refuse_if(!(given >= 0), stop_gradient(real_like(model, given)),
                                    concat("solve_ivp: ", name, " must not be negative"));
  return given.ndim() == 0 ? tolerance
                           : tile(ravel(broadcast_to(tolerance, shape)), {packing.splits ? 2 : 1});
}

Equation make_equation(const Field& fun, const Packing& packing, const Arrays& start,
                       const IvpOptions& options) {
  const Array& t0 = start[0];
  const Recorded field(
      [&](ArraySpan at) {
        return Arrays{packing.packed(
            conformed("solve_ivp", fun(at[0], packing.unpacked(at[1])), packing.type))};
      },
      start);
  const auto jacobian = [&](ArraySpan at) {
    if (!options.jac)
      return Arrays{
          value_and_jacobian([&](const Array& y) { return field(at[0], y); }, at[1]).second};
    const std::int64_t size = packing.type.size();
    const Array matrix = conformed("solve_ivp: jac", options.jac(at[0], packing.unpacked(at[1])),
                                   {packing.type.dtype, {size, size}});
    if (!packing.splits) return Arrays{matrix};
    return Arrays{concatenate({concatenate({real(matrix), -imag(matrix)}, 1),
                               concatenate({imag(matrix), real(matrix)}, 1)})};
  };
  if (options.jac && options.method != Method::Radau)
    fail(ErrorKind::Value, "solve_ivp: only Radau takes jac");
  return {field,
          options.method == Method::Radau ? std::optional(Recorded(jacobian, start)) : std::nullopt,
          maximum(as_tolerance("rtol", options.rtol, packing, t0), 100 * epsilon(t0)),
          as_tolerance("atol", options.atol, packing, t0)};
}

std::unique_ptr<Stepper> make_stepper(const Equation& equation, const IvpOptions& options) {
  switch (options.method) {
    case Method::Rk45: break;
    case Method::Dop853: return make_dop853(equation, options.t_eval || !options.events.empty());
    case Method::Radau: return make_radau(equation);
  }
  return make_rk45(equation);
}

std::vector<WatchedEvent> watch(const IvpOptions& options, const Packing& packing,
                                const Arrays& start) {
  std::vector<WatchedEvent> events;
  for (const Event& event : options.events) {
    if (event.terminal < 0 || options.max_events < 1)
      fail(ErrorKind::Value,
           "solve_ivp: an event's terminal must not be negative, and max_events must be positive");
    const auto on_vector = [&](ArraySpan at) {
      return Arrays{conformed("solve_ivp: an event", event.function(at[0], packing.unpacked(at[1])),
                              start[0].type())};
    };
    events.push_back({Recorded(on_vector, start), event.terminal, event.direction,
                      event.terminal > 0 ? event.terminal : options.max_events});
  }
  return events;
}

// The end, in the precision of `y`. A traced NaN, such as the time of an event that did not come,
// fails only its own solve.
Array checked_end(const Array& y, const Array& t0, const Array& t1) {
  constexpr double kMostRounding = 0.01;
  const Array span = asarray(t1, DType::Float64) - asarray(t0, DType::Float64);
  const Array is_traced = flag(span.node()->abstract);
  Array end = refuse_if(isinf(t0) | (isnan(span) & !is_traced), real_like(y, t1),
                        "solve_ivp: t_span must start at a finite time, and hold no NaN");
  if (end.dtype() == DType::Float64) return end;
  return refuse_if(isfinite(end) & (abs(end - real_like(y, t0) - span) > kMostRounding * abs(span)),
                   end,
                   "solve_ivp: times have the precision of the state, and float32 cannot resolve "
                   "t_span. Count them from its start, or make y0 float64");
}

// The last state, then the times and the states at them, in rows.
using Course = std::tuple<State, Array, Array>;

State run_while(const Integration& integration, const State& first,
                FunctionRef<Array(const State&)> is_needed) {
  return while_loop([&](const State& now) { return now.is_running & is_needed(now); },
                    [&](const State& now) { return integration.advance(now); }, first);
}

Course to_the_end(const Integration& integration, const State& first) {
  const State last = run_while(integration, first, [](const State&) { return flag(true); });
  // A span of length 0 takes no step, but its end still has a derivative.
  const Array is_empty = integration.t0 == integration.t1;
  const Array y =
      where(is_empty, integration.interpolated(first.piece, integration.t1), last.position.y);
  return {last, stack({first.position.t, where(is_empty, integration.t1, last.position.t)}),
          stack({first.position.y, y})};
}

// A loop over the times, around one over steps, stores at no computed place. So the members of a
// batch can stay in vector lanes. A last round goes on to the end of the span.
Course through_times(const Integration& integration, const State& first, const Array& times) {
  // The first time waits for a step too, since the line before it has no second derivative.
  const auto is_at_start = [&](const State& now) { return now.position.t == integration.t0; };
  const auto visit = [&](const State& before, const Array& t) {
    const State after = run_while(integration, before, [&](const State& now) {
      return ~integration.has_reached(now, t) | is_at_start(now);
    });
    const Piece piece = either(is_at_start(after), first.piece, after.piece);
    const Array is_reached = integration.has_reached(after, t);
    return std::pair(
        after, nan_unless(is_reached,
                          where(is_reached, integration.interpolated(piece, t), after.position.y)));
  };
  const auto [last, rows] = scan(visit, first, concatenate({times, ravel(integration.t1)}));
  return {last, times, rows[Slice{.stop = times.size()}]};
}

Course through_steps(const Integration& integration, State state) {
  const std::int64_t room = 1 + (kChunkElements / (1 + state.position.y.size()));
  Arrays times = {ravel(state.position.t)};
  Arrays rows = {expand_dims(state.position.y, 0)};
  // With the chunk's times and states, and how many it has.
  using Chunk = std::tuple<State, Array, Array, Array>;
  const auto fill = [&](const Chunk& chunk) {
    const auto& [now, own_times, own_rows, count] = chunk;
    const State next = integration.advance(now);
    return Chunk{next, with_row(own_times, count, next.position.t),
                 with_row(own_rows, count, next.position.y), count + !next.was_rejected};
  };
  const auto has_room = [&](const Chunk& chunk) {
    return std::get<0>(chunk).is_running & (std::get<3>(chunk) < room);
  };
  while (state.is_running.item<bool>()) {
    const Position& at = state.position;
    const Chunk chunk = as_one_program([&] {
      return while_loop(has_room, fill,
                        Chunk{state, zeros({room}, at.t.dtype()),
                              zeros({room, at.y.size()}, at.y.dtype()), integer(0)});
    });
    eval(tree_leaves(chunk));
    const Slice used{.stop = std::get<3>(chunk).item<std::int64_t>()};
    times.push_back(std::get<1>(chunk)[used]);
    rows.push_back(std::get<2>(chunk)[used]);
    state = std::get<0>(chunk);
  }
  return {state, concatenate(times), concatenate(rows)};
}

// All that a solve needs, on vectors.
struct Problem {
  Equation equation;
  std::vector<WatchedEvent> events;
  Array t0;
  Array t1;
  Array y0;
  Array max_step;
  std::optional<Array> times;

  Course solve(const IvpOptions& options, const Switches* switches = nullptr) const {
    const std::unique_ptr<Stepper> stepper = make_stepper(equation, options);
    const Integration integration{equation, *stepper,          events,  t0, t1,
                                  max_step, options.max_steps, switches};
    const auto first = [&] { return integration.start(y0, options.first_step); };
    if (times) return as_one_program([&] { return through_times(integration, first(), *times); });
    if (options.keeps_steps) return through_steps(integration, as_one_program(first));
    return as_one_program([&] { return to_the_end(integration, first()); });
  }

  bool may_be_differentiated() const {
    return y0.node()->trace != 0 || t0.node()->trace != 0 || !equation.field.parameters().empty();
  }

  // The state is followed by its probe.
  Problem with_probe() const {
    const Array first_probe = y0.node()->trace != 0 ? probe_direction(y0, 0) : zeros_like(y0);
    const Arrays start = {t0, concatenate({y0, first_probe})};
    const auto both = [&](const Array& t, const Array& state, bool is_for_newton) {
      const Arrays own = split(state, 2);
      const Arrays held = is_for_newton ? own : stop_gradient(own);
      return concatenate({equation.field(t, own[0]),
                          probe(equation.field, probe_directions(equation.field.parameters()),
                                {stop_gradient(t), held[0]}, held[1])});
    };
    const auto jacobian = [&](ArraySpan at) {
      return Arrays{
          value_and_jacobian([&](const Array& state) { return both(at[0], state, true); }, at[1])
              .second};
    };
    const auto twice = [](const Array& tolerance) {
      return tolerance.ndim() == 0 ? tolerance : tile(tolerance, {2});
    };
    Problem other = *this;
    other.y0 = start[1];
    other.equation = {
        Recorded([&](ArraySpan at) { return Arrays{both(at[0], at[1], false)}; }, start),
        equation.jacobian ? std::optional(Recorded(jacobian, start)) : std::nullopt,
        twice(equation.rtol), twice(equation.atol)};
    for (WatchedEvent& event : other.events)
      event.function = Recorded(
          [&](ArraySpan at) { return Arrays{event.function(at[0], split(at[1], 2)[0])}; }, start);
    return other;
  }
};

// The times and the states of `size` elements, then those of each event.
Arrays results_of(const Course& course, std::int64_t size) {
  const auto& [last, times, rows] = course;
  Arrays results = {times, rows[{Slice{}, Slice{.stop = size}}]};
  for (const EventLog& log : last.events)
    results.insert(results.end(), {log.times, log.states[{Slice{}, Slice{.stop = size}}]});
  return results;
}

// The same, from the solve that gives derivatives.
Arrays refined_results(const Problem& problem, const IvpOptions& options) {
  const Problem probed = problem.with_probe();
  const auto solve = [&](const Switches* switches) {
    const Course course = probed.solve(options, switches);
    Arrays results = results_of(course, problem.y0.size());
    // Without times, the last state that a failed solve reached is a number like any other.
    const State& reached = std::get<0>(course);
    if (!problem.times) results[1] = nan_unless(reached.failure == 0, results[1]);
    // Nor has an event that it did not reach the derivative 0.
    const Array unknown = sum(real(reached.position.y)) * kNan;
    for (std::size_t i = 2; i < results.size(); ++i)
      results[i] = where((reached.failure != 0) & isnan(results[i]), unknown, results[i]);
    return results;
  };
  const auto without_probe = [&](ArraySpan at) {
    return Arrays{
        concatenate({problem.equation.field(at[0], split(at[1], 2)[0]), zeros_like(problem.y0)})};
  };
  Arrays inputs = problem.equation.field.parameters();
  inputs.insert(inputs.end(), {problem.t0, problem.y0});
  return Switches::follow(without_probe, {probed.t0, probed.y0}, problem.t0.node()->trace != 0,
                          inputs, solve);
}

}  // namespace

IvpSolution solve_ivp(const Field& fun, const Array& t0, const Array& t1, const Array& y0,
                      const IvpOptions& options) {
  if (t0.ndim() != 0 || t1.ndim() != 0 || y0.size() == 0)
    fail(ErrorKind::Value, "solve_ivp: needs two scalar times and a state that is not empty, not ",
         t0.type(), ", ", t1.type(), " and ", y0.type());
  const Array y = as_inexact(y0);
  const Packing packing{y.type(), is_complex(y.dtype()) && options.method == Method::Radau};
  const Arrays start = {real_like(y, t0), packing.packed(y)};
  const Array end = checked_end(y, t0, t1);
  const Array max_step = refuse_if(~(options.max_step > 0) | ~(options.first_step.value_or(1) > 0),
                                   stop_gradient(real_like(y, options.max_step)),
                                   "solve_ivp: first_step and max_step must be positive");
  const Problem problem{
      make_equation(fun, packing, start, options),
      watch(options, packing, start),
      start[0],
      end,
      start[1],
      max_step,
      options.t_eval ? std::optional(checked_times("solve_ivp", *options.t_eval, start[0], end))
                     : std::nullopt};
  const Course course = problem.solve(options);
  const State& last = std::get<0>(course);
  Arrays results = results_of(course, start[1].size());
  if (problem.may_be_differentiated() && !options.keeps_steps) {
    results = with_derivatives_of(results, [&] { return refined_results(problem, options); });
  }
  const Array success = last.failure == 0;
  IvpSolution solution{results[0],
                       moveaxis(packing.unpacked(results[1]), 0, -1),
                       {},
                       {},
                       where(success, last.met_event.astype(DType::Int64), -1),
                       success,
                       last.failure,
                       last.position.t,
                       last.work.evaluations,
                       last.work.jacobians,
                       last.work.factorisations};
  for (std::size_t i = 2; i < results.size(); i += 2) {
    solution.t_events.push_back(results[i]);
    solution.y_events.push_back(packing.unpacked(results[i + 1]));
  }
  return solution;
}

}  // namespace frit::integrate
