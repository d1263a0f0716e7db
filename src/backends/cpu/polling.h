#pragma once

#include <cstdint>
#include <optional>

#include "backends/cpu/ir_writer.h"
#include "loops/plan.h"

/// Long loops run in strips, and ask between strips whether to stop. So the inner loop is the same
/// code as without polls, and a short loop has none.
namespace frit::cpu {

/// A loop, as far as polls are concerned. Work is in the units of `estimate_work`.
struct Pace {
  double most_trips = 0;
  /// The most work in one step that can pass without a poll.
  double step_work = 0;
  /// Whether values decide when it ends, which is often soon.
  bool is_open = false;

  /// The steps between polls, if the loop needs any.
  std::optional<std::int64_t> strip() const;
  /// The most work in one run of the loop that can pass without a poll.
  double unpolled_work() const;
};

Pace pace_of(const loops::Nest& nest, loops::Id owner);
Pace pace_of(const compiler::RepeatStep& step);

/// Returns -1 from the function if `status`, an i64 from the host, is not 0.
void leave_unless_zero(FunctionWriter& function, const std::string& status);

/// `FunctionWriter::count`, with polls. The pace takes each index as a step.
void count_polling(FunctionWriter& function, const Value& begin, const Value& end,
                   std::int64_t step, const Pace& pace, FunctionRef<void(const Value&)> body);

/// Runs `body`, which advances `counter` by one, while `goes_on(upper)`: a condition that includes
/// the counter being below its argument.
void repeat_polling(FunctionWriter& function, const Slot& counter, const Value& upper,
                    const Pace& pace, FunctionRef<Value(const Value& limit)> goes_on,
                    FunctionRef<void()> body);

}  // namespace frit::cpu
