#include "integrate/integration.h"

#include "frit/optimize.h"

namespace frit::integrate {
namespace {

using namespace solvers;

// A shorter step would hardly change the time.
Array least_step(const Array& t) {
  return maximum(8 * epsilon(t) * abs(stop_gradient(t)), epsilon(t) > 1e-10 ? 1e-36 : 1e-300);
}

Array has_crossed(int direction, const Array& before, const Array& after) {
  const Array rises = (before <= 0) & (after >= 0);
  const Array falls = (before >= 0) & (after <= 0);
  if (direction == 0) return rises | falls;
  return direction > 0 ? rises : falls;
}

}  // namespace

Array Integration::direction() const { return where(t1 < t0, real_like(t0, -1), 1); }

// Hairer's rule: the step at which a method of this order would meet the tolerance, judged from
// the first two derivatives.
Array Integration::guess_first_step(const Position& start) const {
  const auto [t, y, slope] = stop_gradient(start);
  const Array scale = equation.scale(y, y);
  const Array size = sqrt(mean_square(y / scale));
  const Array speed = sqrt(mean_square(slope / scale));
  const Array probe = minimum(where((size < 1e-5) | (speed < 1e-5), 1e-6, 0.01 * size / speed),
                              abs(stop_gradient(t1) - t));
  const Array ahead =
      equation.field.detached()(t + (direction() * probe), y + (direction() * probe * slope));
  const Array bend = sqrt(mean_square((ahead - slope) / scale)) / probe;
  const Array fastest = where(isfinite(bend), maximum(speed, bend), speed);
  return minimum(100 * probe, where(fastest <= 1e-15, maximum(1e-3 * probe, 1e-6),
                                    power(0.01 / fastest, 1.0 / stepper.error_power())));
}

State Integration::start(const Array& y0, const std::optional<Array>& first_step) const {
  const Position position{t0, y0, equation.field(t0, y0)};
  Arrays line(stepper.coefficient_count(), zeros_like(y0));
  line[0] = where(isfinite(position.slope), position.slope, 0);
  std::vector<EventLog> logs;
  logs.reserve(events.size());
  for (const WatchedEvent& event : events) {
    logs.push_back({event.function(t0, y0), integer(0), full({event.room}, kNan, t0.dtype()),
                    full({event.room, y0.size()}, kNan, y0.dtype())});
  }
  const Array size =
      first_step ? stop_gradient(real_like(t0, *first_step)) : guess_first_step(position);
  return with_failures({position,
                        {t0, ones_like(t0), y0, line},
                        where(isnan(t1 - t0), kNan, maximum(size, least_step(t0))),
                        flag(false),
                        t0 != t1,
                        flag(false),
                        integer(0),
                        integer(0),
                        {integer(first_step ? 1 : 2), integer(0), integer(0)},
                        stepper.first_memory(position),
                        logs,
                        integer(0)});
}

State Integration::advance(const State& now) const {
  const Position& from = now.position;
  const Array wanted = from.t + (direction() * minimum(now.next_size, max_step));
  const Array is_last = direction() * (wanted - t1) >= 0;
  const Array t = where(is_last, t1, wanted);
  const Array step = t - from.t;
  const auto [attempt, halvings] =
      across_jumps(now, t, stepper.attempt(from, step, now.memory, now.was_rejected));
  const State next{either(attempt.is_accepted, Position{t, attempt.y, attempt.slope}, from),
                   {from.t, step, from.y, attempt.polynomial},
                   abs(stop_gradient(step)) * attempt.factor,
                   !attempt.is_accepted,
                   !(attempt.is_accepted & is_last),
                   now.met_event,
                   now.failure,
                   now.attempts + 1,
                   tree_map(add, now.work, attempt.work),
                   attempt.memory,
                   now.events,
                   halvings};
  return with_failures(with_events(next, attempt.is_accepted));
}

// A step over a switch is halved until it is very short. Euler's method then takes it, so that the
// old branch holds throughout, also for an event at the same place.
std::pair<Attempt, Array> Integration::across_jumps(const State& now, const Array& t,
                                                    Attempt attempt) const {
  if (switches == nullptr) return {attempt, now.halvings};
  constexpr int kLeastHalvings = 24;
  const Position& from = now.position;
  const Array step = t - from.t;
  const Point before{from.t, from.y};
  const auto has_switched = [&](const Array& y) {
    return any(switches->levels(before) != switches->levels({t, y}));
  };
  const Array switched = attempt.is_accepted & has_switched(attempt.y);
  const Array scale = equation.scale(from.y, attempt.y);
  const Array jumps = cond(
      switched, [&] { return switches->jumps_between(before, {t, attempt.y}, scale); },
      [] { return flag(false); });
  const Array matters = switches->has_bends() ? switched : jumps;
  const Array linear = step * from.slope;
  const Array is_straight = all(abs(from.y + linear - attempt.y) <= scale);
  const Array is_short = ((now.halvings >= kLeastHalvings) & is_straight) |
                         (abs(step) <= 4 * maximum(least_step(t), least_step(from.t)));
  const Array is_refused = matters & !is_short;
  const Array is_closing_in = now.was_rejected & (now.halvings > 0);
  attempt.is_accepted &= !is_refused;
  attempt.factor =
      where(is_refused, 0.5, where(is_closing_in, minimum(attempt.factor, 1), attempt.factor));
  attempt.memory = either(matters, now.memory, attempt.memory);

  using Outcome = std::tuple<Array, Array, Arrays, Array, Array>;
  const auto cross = [&](const Outcome&) {
    const Point after{t, from.y + linear};
    // The second derivative of an event's time needs the curvature.
    const Array quadratic = step * (step / 2 * switches->acceleration(before));
    const Array y = after.y + switches->kick(before, after);
    // A solution that slides along a switch has no derivative that steps could find, so this fails.
    return Outcome{y, equation.field(t, y), stepper.parabola(linear, quadratic),
                   where(jumps & switches->traps(before, after), kNan, real_like(t, 2)),
                   where(has_switched(after.y), 0, now.halvings)};
  };
  Array halvings = where(is_refused, now.halvings + 1, where(switched, 0, now.halvings));
  std::tie(attempt.y, attempt.slope, attempt.polynomial, attempt.factor, halvings) = cond(
      matters & is_short, cross, [](const Outcome& plain) { return plain; },
      Outcome{attempt.y, attempt.slope, attempt.polynomial, attempt.factor, halvings});
  return {attempt, halvings};
}

State Integration::with_failures(State state) const {
  const auto fail_if = [&](const Array& condition, Failure failure) {
    state.failure = where(state.is_running & condition, static_cast<int>(failure), state.failure);
    state.is_running &= !condition;
  };
  fail_if(!(state.next_size >= least_step(state.position.t)), Failure::StepTooSmall);
  fail_if(state.attempts >= max_steps, Failure::TooManySteps);
  return state;
}

// Each crossing is found on the step's polynomial. The first terminal one cuts the step short.
State Integration::with_events(State state, const Array& is_accepted) const {
  if (events.empty()) return state;
  const Piece& piece = state.piece;
  const auto time_at = [&](const Array& share) { return piece.start + (share * piece.length); };
  const auto state_at = [&](const Array& share) {
    return piece.y + stepper.change(piece.polynomial, share);
  };
  const Array one = ones_like(t0);
  Array never = real_like(t0, kInfinity);
  Arrays shares;
  Array stop = never;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const WatchedEvent& event = events[i];
    EventLog& log = state.events[i];
    const Array value = event.function(state.position.t, state.position.y);
    const auto locate = [&] {
      const auto on_piece = [&](const Array& share) {
        return event.function(time_at(share), state_at(share));
      };
      const optimize::ScalarRoot found =
          optimize::brentq(on_piece, zeros_like(one), one, {.xtol = epsilon(one)});
      // Rounding can hide a crossing at the very end.
      return where(found.flag == 0, found.root, one);
    };
    shares.push_back(cond(is_accepted & has_crossed(event.direction, log.value, value), locate,
                          [&] { return never; }));
    log.value = where(is_accepted, value, log.value);
    if (event.terminal > 0)
      stop = where((log.count + 1 >= event.terminal) & (shares[i] < stop), shares[i], stop);
  }
  for (std::size_t i = 0; i < events.size(); ++i) {
    EventLog& log = state.events[i];
    const Array happens = isfinite(shares[i]) & (shares[i] <= stop);
    const Array is_place = happens & (arange(events[i].room) == log.count);
    log.times = where(is_place, time_at(shares[i]), log.times);
    log.states = where(expand_dims(is_place, 1), state_at(shares[i]), log.states);
    log.count += happens;
    state.failure =
        where(log.count > events[i].room, static_cast<int>(Failure::TooManyEvents), state.failure);
  }
  state.met_event = isfinite(stop);
  state.position.t = where(state.met_event, time_at(stop), state.position.t);
  state.position.y = where(state.met_event, state_at(stop), state.position.y);
  state.is_running &= ~state.met_event & (state.failure == 0);
  return state;
}

Array Integration::has_reached(const State& state, const Array& t) const {
  return where(t1 < t0, state.position.t <= t, state.position.t >= t);
}

Array Integration::interpolated(const Piece& piece, const Array& t) const {
  return piece.y + stepper.change(piece.polynomial, (t - piece.start) / piece.length);
}

}  // namespace frit::integrate
