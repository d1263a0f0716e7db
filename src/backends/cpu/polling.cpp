#include "backends/cpu/polling.h"

#include <array>
#include <limits>

#include "base/shape_math.h"

namespace frit::cpu {
namespace {

constexpr std::int64_t kBudget = 1 << 24;

void write_poll(FunctionWriter& function) {
  // It touches no array, so LLVM keeps elements in registers across it.
  function.module().require("@frit_should_stop", [] {
    return "declare i64 @frit_should_stop() inaccessiblememonly nounwind cold";
  });
  leave_unless_zero(function, function.call("i64", "@frit_should_stop", {}));
}

// The loops without a bound share one countdown, so entering one costs nothing.
void spend_budget(FunctionWriter& function, std::int64_t interval) {
  const Slot budget = function.named_slot("budget", number(kBudget));
  const Value left =
      function.binary("sub", function.get(budget), number(divide_rounding_up(kBudget, interval)));
  function.set(budget, left);
  const auto poll = [&] {
    function.set(budget, number(kBudget));
    write_poll(function);
  };
  function.when(function.binary("icmp slt", left, number(0)), poll, true);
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

void repeat_polling(FunctionWriter& function, const loops::Statement& loop, const Value& lower,
                    const Value& upper, FunctionRef<Value()> flag,
                    FunctionRef<void(const Value&)> step) {
  const std::int64_t interval = loop.poll_interval;
  const Slot counter = function.slot(lower);
  const auto take_step = [&] {
    const Value now = function.get(counter);
    step(now);
    function.set(counter, function.binary("add nsw", now, number(1)));
  };
  // No run lasts long enough to count from 0 to the greatest integer.
  if (loop.number == 1 && interval > 0 && lower.name == "0" &&
      upper.name == concat(std::numeric_limits<std::int64_t>::max())) {
    function.repeat_while(flag, [&] {
      spend_budget(function, interval);
      take_step();
    });
    return;
  }
  const auto goes_on = [&](const Value& limit) {
    const Value has_steps = function.binary("icmp slt", function.get(counter), limit);
    return loop.number == 1 ? function.binary("and", has_steps, flag()) : has_steps;
  };
  if (interval == 0) {
    function.repeat_while([&] { return goes_on(upper); }, take_step);
    return;
  }
  const Slot has_more = function.slot(goes_on(upper));
  const auto write_strip = [&] {
    const Value first = function.get(counter);
    const Value is_long =
        function.binary("icmp ugt", function.binary("sub", upper, first), number(interval));
    const Value limit =
        function.select(is_long, function.binary("add", first, number(interval)), upper);
    function.repeat_while([&] { return goes_on(limit); }, take_step);
    function.set(has_more, scalar_constant(DType::Bool, 0));
    const auto poll = [&] {
      function.set(has_more, goes_on(upper));
      write_poll(function);
    };
    function.when(is_long, poll, true);
  };
  function.repeat_while([&] { return function.get(has_more); }, write_strip);
}

}  // namespace frit::cpu
