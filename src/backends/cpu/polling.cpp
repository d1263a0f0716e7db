#include "backends/cpu/polling.h"

#include <array>

#include "base/shape_math.h"

namespace frit::cpu {
namespace {

void write_poll(FunctionWriter& function) {
  leave_unless_zero(function, function.call("i64", "@frit_should_stop", {}));
}

Value saturating_sum(FunctionWriter& function, const Value& left, std::int64_t right) {
  const std::array<std::pair<std::string, std::string>, 2> arguments = {
      {{"i64", left.name}, {"i64", concat(right)}}};
  return {function.call("i64", "@llvm.sadd.sat.i64", arguments)};
}

}  // namespace

void leave_unless_zero(FunctionWriter& function, const std::string& status) {
  function.when(
      function.binary("icmp ne", {status}, number(0)), [&] { function.leave("ret i64 -1"); }, true);
}

void count_polling(FunctionWriter& function, const Value& begin, const Value& end,
                   std::int64_t step, std::int64_t interval, FunctionRef<void(const Value&)> body) {
  if (interval == 0) {
    function.count(begin, end, step, body);
    return;
  }
  const std::int64_t strip = round_up(interval, step);
  function.count(begin, end, strip, [&](const Value& start) {
    const Value limit = function.minimum(saturating_sum(function, start, strip), end);
    function.count(start, limit, step, body);
    write_poll(function);
  });
}

void repeat_polling(FunctionWriter& function, const Slot& counter, const Value& upper,
                    std::int64_t interval, FunctionRef<Value(const Value& limit)> goes_on,
                    FunctionRef<void()> body) {
  if (interval == 0) {
    function.repeat_while([&] { return goes_on(upper); }, body);
    return;
  }
  const Slot has_more = function.slot(scalar_constant(DType::Bool, 1));
  const auto write_strip = [&] {
    const Value limit =
        function.minimum(saturating_sum(function, function.get(counter), interval), upper);
    function.repeat_while([&] { return goes_on(limit); }, body);
    const Value was_cut =
        function.binary("and", function.binary("icmp eq", function.get(counter), limit),
                        function.binary("icmp slt", limit, upper));
    function.set(has_more, was_cut);
    function.when(was_cut, [&] { write_poll(function); }, true);
  };
  function.repeat_while([&] { return function.get(has_more); }, write_strip);
}

}  // namespace frit::cpu
