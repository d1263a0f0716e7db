#pragma once

#include <cstdint>

#include "backends/cpu/ir_writer.h"

/// A loop with a `poll_interval` runs that many steps at a time, and asks in between whether to
/// stop. So the inner loop is the same code as without polls.
namespace frit::cpu {

/// Returns -1 from the function if `status`, an i64 from the host, is not 0.
void leave_unless_zero(FunctionWriter& function, const std::string& status);

/// `FunctionWriter::count`, with polls. The interval counts indices, and 0 means no polls.
void count_polling(FunctionWriter& function, const Value& begin, const Value& end,
                   std::int64_t step, std::int64_t interval, FunctionRef<void(const Value&)> body);

/// Runs `body`, which advances `counter` by one, while `goes_on(upper)`: a condition that includes
/// the counter being below its argument.
void repeat_polling(FunctionWriter& function, const Slot& counter, const Value& upper,
                    std::int64_t interval, FunctionRef<Value(const Value& limit)> goes_on,
                    FunctionRef<void()> body);

}  // namespace frit::cpu
