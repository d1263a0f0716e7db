#include "backends/cpu/polling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/shape_math.h"
#include "loops/interruptible.h"

namespace frit::cpu {
namespace {

// About 0.3 ms of vector code, 10 ms of dependent arithmetic, and 0.2 s of missing the cache.
constexpr double kWorkBetweenPolls = 8e6;
// The loop around an open one must assume that it takes a whole strip, and polls accordingly.
// Shorter strips keep those polls rare when it really takes a few steps.
constexpr double kOpenWorkBetweenPolls = 64e3;
constexpr double kFewestOpenSteps = 32;

double unpolled_work(const loops::Nest& nest, const loops::Block& block) {
  double work = 1;
  for (const loops::Id id : block.statements) {
    work += has_body(nest[id].kind) ? pace_of(nest, id).unpolled_work() : own_cost(nest[id]);
  }
  return work;
}

void write_poll(FunctionWriter& function) {
  leave_unless_zero(function, function.call("i64", "@frit_should_stop", {}));
}

Value saturating_sum(FunctionWriter& function, const Value& left, std::int64_t right) {
  const std::array<std::pair<std::string, std::string>, 2> arguments = {
      {{"i64", left.name}, {"i64", concat(right)}}};
  return {function.call("i64", "@llvm.sadd.sat.i64", arguments)};
}

}  // namespace

std::optional<std::int64_t> Pace::strip() const {
  double steps = std::ceil(kWorkBetweenPolls / step_work);
  if (is_open) {
    steps = std::min(steps, std::max(kOpenWorkBetweenPolls / step_work, kFewestOpenSteps));
  }
  if (most_trips <= steps) return std::nullopt;
  return static_cast<std::int64_t>(steps);
}

double Pace::unpolled_work() const {
  const std::optional<std::int64_t> steps = strip();
  return (steps ? static_cast<double>(*steps) : most_trips) * step_work;
}

Pace pace_of(const loops::Nest& nest, loops::Id owner) {
  const double trips = compiler::most_trips(nest, owner);
  const bool stops_early = nest[owner].kind == loops::Kind::Loop && nest[owner].number == 1;
  return {trips, unpolled_work(nest, nest.body(owner)), stops_early || std::isinf(trips)};
}

Pace pace_of(const compiler::RepeatStep& step) {
  double work = 1;
  for (const compiler::Step& inner : step.body) {
    if (const auto* each = std::get_if<compiler::NestStep>(&inner)) {
      work += unpolled_work(each->nest, each->nest.blocks[0]);
    } else if (const auto* repeat = std::get_if<compiler::RepeatStep>(&inner)) {
      work += pace_of(*repeat).unpolled_work();
    }
  }
  const double trips = compiler::most_trips(step);
  return {trips, work, step.flag != compiler::kNoBuffer || std::isinf(trips)};
}

void leave_unless_zero(FunctionWriter& function, const std::string& status) {
  function.when(
      function.binary("icmp ne", {status}, number(0)), [&] { function.leave("ret i64 -1"); }, true);
}

void count_polling(FunctionWriter& function, const Value& begin, const Value& end,
                   std::int64_t step, const Pace& pace, FunctionRef<void(const Value&)> body) {
  if (!pace.strip()) {
    function.count(begin, end, step, body);
    return;
  }
  const std::int64_t strip = round_up(*pace.strip(), step);
  function.count(begin, end, strip, [&](const Value& start) {
    const Value limit = function.minimum(saturating_sum(function, start, strip), end);
    function.count(start, limit, step, body);
    write_poll(function);
  });
}

void repeat_polling(FunctionWriter& function, const Slot& counter, const Value& upper,
                    const Pace& pace, FunctionRef<Value(const Value& limit)> goes_on,
                    FunctionRef<void()> body) {
  if (!pace.strip()) {
    function.repeat_while([&] { return goes_on(upper); }, body);
    return;
  }
  const Slot has_more = function.slot(scalar_constant(DType::Bool, 1));
  const auto write_strip = [&] {
    const Value limit =
        function.minimum(saturating_sum(function, function.get(counter), *pace.strip()), upper);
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
