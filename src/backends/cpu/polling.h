#pragma once

#include <cstdint>

#include "backends/cpu/ir_writer.h"
#include "loops/nest.h"

/// A loop with a `poll_interval` asks whether to stop, at least once in that many steps. A bounded
/// one runs in strips, so that the inner loop is the same code as without polls.
namespace frit::cpu {

/// Returns -1 from the function if `status`, an i64 from the host, is not 0.
void leave_unless_zero(FunctionWriter& function, const std::string& status);

/// `FunctionWriter::count`, with polls. The interval counts indices, and 0 means no polls.
void count_polling(FunctionWriter& function, const Value& begin, const Value& end,
                   std::int64_t step, std::int64_t interval, FunctionRef<void(const Value&)> body);

/// Writes a Loop around `step`, which gets the counter. `flag` is used only if the loop may end
/// early.
void repeat_polling(FunctionWriter& function, const loops::Statement& loop, const Value& lower,
                    const Value& upper, FunctionRef<Value()> flag,
                    FunctionRef<void(const Value&)> step);

}  // namespace frit::cpu
