#pragma once

#include "integrate/stepper.h"
#include "integrate/switches.h"

/// The loop of `solve_ivp`: the choice of steps, and events.
namespace frit::integrate {

struct WatchedEvent {
  solvers::Recorded function;
  std::int64_t terminal;
  int direction;
  std::int64_t room;
};

struct EventLog {
  /// That of the function, at the last step's end.
  Array value;
  Array count;
  Array times;
  Array states;

  auto fields() { return std::tie(value, count, times, states); }
};

/// The last step that was tried. When a loop has passed a time, this is the step that holds it.
struct Piece {
  Array start;
  Array length;
  Array y;
  flat::Arrays polynomial;

  auto fields() { return std::tie(start, length, y, polynomial); }
};

struct State {
  Position position;
  Piece piece;
  Array next_size;
  Array was_rejected;
  Array is_running;
  Array met_event;
  Array failure;
  Array attempts;
  Work work;
  flat::Arrays memory;
  std::vector<EventLog> events;
  /// How often a step has been halved for the jump that lies ahead.
  Array halvings;

  auto fields() {
    return std::tie(position, piece, next_size, was_rejected, is_running, met_event, failure,
                    attempts, work, memory, events, halvings);
  }
};

struct Integration {
  const Equation& equation;
  const Stepper& stepper;
  std::vector<WatchedEvent> events;
  Array t0;
  Array t1;
  Array max_step;
  Array max_steps;
  /// Null except in a solve that gives derivatives.
  const Switches* switches;

  State start(const Array& y0, const std::optional<Array>& first_step) const;
  /// One attempt at a step.
  State advance(const State& now) const;
  /// Whether the solution has come as far as `t`.
  Array has_reached(const State& state, const Array& t) const;
  Array interpolated(const Piece& piece, const Array& t) const;

 private:
  Array direction() const;
  Array guess_first_step(const Position& start) const;
  /// The attempt at a step to `t` as the switches have it, and the new number of halvings.
  std::pair<Attempt, Array> across_jumps(const State& now, const Array& t, Attempt attempt) const;
  State with_events(State state, const Array& is_accepted) const;
  State with_failures(State state) const;
};

}  // namespace frit::integrate
