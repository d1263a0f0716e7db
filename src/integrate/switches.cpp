#include "integrate/switches.h"

#include <cmath>

#include "frit/sorting.h"
#include "integrate/switch_reader.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::integrate {
namespace {

using namespace solvers;
using transforms::nodes_of;

// 1 in a program that has been differentiated `times` times in the `inputs`, and else 0.
Array is_differentiated(int times, ArraySpan inputs) {
  if (times == 0) return ones({}, DType::Float64);
  const auto rule = [times](ArraySpan primals, ArraySpan) {
    return Arrays{is_differentiated(times - 1, primals), zeros({}, DType::Float64)};
  };
  return flat::custom_jvp(
      {[](ArraySpan) { return Arrays{zeros({}, DType::Float64)}; }, rule, leaf_name}, inputs)[0];
}

}  // namespace

Arrays Switches::follow(const flat::Function& field, const Point& model, bool t_moves,
                        ArraySpan inputs, Solve solve) {
  const transforms::Traced traced(field, Arrays{model.t, model.y});
  transforms::Mask moving(traced.closure.program->inputs.size() - traced.closure.captures.size(),
                          true);
  moving[0] = t_moves;
  const Switches jumps(traced, moving, Watch::Jumps);
  const Switches all(traced, moving, Watch::JumpsAndBends);
  Arrays results = solve(jumps.map_.count > 0 ? &jumps : nullptr);
  if (all.map_.count == 0) return results;
  const Array is_second = is_differentiated(2, inputs) != 0;
  const auto again = [&](const graph::NodePtr&, transforms::NodeSpan) {
    return nodes_of(solve(&all));
  };
  return transforms::arrays_like(results,
                                 transforms::make_if(is_second.node(), nodes_of(results), again));
}

Switches::Reading Switches::read(const Point& at, const std::optional<Array>& held) const {
  const auto [outputs, levels, gaps] =
      read_switches(*traced_.closure.program, map_,
                    transforms::joined(nodes_of(Arrays{at.t, at.y}), traced_.closure.captures),
                    at.t.dtype(), held);
  return {transforms::arrays_like(traced_.results, outputs)[0], levels, gaps};
}

Array Switches::levels(const Point& at) const { return read(at).levels; }

// The difference between the two branches changes its sign at a bend, and hardly changes at a jump.
Array Switches::jumps_between(const Point& before, const Point& after, const Array& scale) const {
  const Reading first = read(before);
  const Reading last = read(after);
  const Array changes = first.levels != last.levels;
  const Array unit = where(scale == 0, 1, scale);
  const Array early = (first.slope - read(before, where(changes, last.levels, kNan)).slope) / unit;
  const Array late = (read(after, where(changes, first.levels, kNan)).slope - last.slope) / unit;
  const Array is_rounding =
      all(abs(late) <= std::pow(epsilon(before.t), 2.0 / 3) * abs(last.slope / unit));
  return !(is_rounding | (2 * length(early - late) >= length(early + late)));
}

Array Switches::rate_of(Array Reading::* part, const Point& at) const {
  const Point held = stop_gradient(at);
  const auto part_at = [&](ArraySpan moved) {
    return flat::Outputs{{read({moved[0], moved[1]}).*part}};
  };
  const Arrays direction = {ones_like(held.t), read(held).slope};
  return stop_gradient(
      flat::jvp({"solver", part_at, {held.t, held.y}, leaf_name}, direction).tangents[0]);
}

Array Switches::acceleration(const Point& at) const {
  const Array rate = rate_of(&Reading::slope, at);
  return where(isfinite(rate), rate, 0);
}

Array Switches::traps(const Point& before, const Point& after) const {
  const Array old = levels(before);
  return any((read(after, old).levels != old) &
             (sign(rate_of(&Reading::gaps, before)) * rate_of(&Reading::gaps, after) < 0));
}

// The midpoint rule.
Array Switches::drift(const Point& from, const Array& time,
                      const std::optional<Array>& held) const {
  const Array slope = stop_gradient(read(from, held).slope);
  const Array found = read({from.t + (time / 2), from.y + (time / 2 * slope)}, held).slope;
  return time * where(isfinite(slope), found, 0);
}

// If a switch comes late, y follows the old branch for longer, and the new one for less long.
Array Switches::kick(const Point& before, const Point& after) const {
  const Reading first = read(before);
  // A switch that only follows another keeps its level while that one is held.
  const Array reached = read(after, first.levels).levels;
  const Array speed = rate_of(&Reading::gaps, before);
  const Array crosses = (reached != first.levels) & (speed != 0) & isfinite(speed);
  const Array turns = cumsum(crosses.astype(DType::Int64));
  const auto cross = [&](const Array& turn, const Array& total) {
    const Array which = argmax(turns > turn);
    const Array gap = stop_gradient(row_at(first.gaps, which));
    const auto newton_step = [&](const Array& gaps) {
      return (gap - row_at(gaps, which)) / row_at(speed, which);
    };
    const Array rough = newton_step(first.gaps);
    const Array delay =
        rough + newton_step(read({before.t + rough, before.y + drift(before, rough)}).gaps);
    const Array on = total + drift({before.t, before.y + total}, delay,
                                   where(crosses & (turns <= turn), reached, kNan));
    return on + drift({after.t + delay, after.y + on}, -delay,
                      where(crosses & (turns > turn + 1), first.levels, kNan));
  };
  return fori_loop(0, turns[map_.count - 1], cross, zeros_like(before.y));
}

}  // namespace frit::integrate
