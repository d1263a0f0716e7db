#include "backends/cpu/arithmetic.h"

#include <algorithm>
#include <deque>

#include "base/fail.h"
#include "base/hash.h"
#include "math/expand.h"

namespace frit::cpu {
namespace {

using math::MachineOp;
using math::Staged;

std::string_view conversion(DType from, DType to) {
  if (is_float(from) && is_float(to)) return from == DType::Float32 ? "fpext" : "fptrunc";
  if (is_float(from)) return is_signed(to) ? "fptosi" : "fptoui";
  if (is_float(to)) return is_signed(from) ? "sitofp" : "uitofp";
  if (from == DType::Bool || item_size(from) < item_size(to))
    return is_signed(from) ? "sext" : "zext";
  return item_size(from) == item_size(to) ? "bitcast" : "trunc";
}

std::string type_suffix(DType dtype, int width) {
  return concat(width == 1 ? "" : concat('v', width), is_float(dtype) ? 'f' : 'i',
                8 * item_size(dtype));
}

class LlvmEmitter final : public math::Emitter {
 public:
  LlvmEmitter(FunctionWriter& function, int width) : function_(function), width_(width) {}

  Staged stage(const Value& value, std::optional<Bits> bits = std::nullopt) {
    values_.push_back({value, bits});
    return {.id = static_cast<std::uint32_t>(values_.size() - 1), .dtype = value.dtype};
  }
  const Value& value(Staged staged) const { return values_[staged.id].value; }

  Staged constant(DType dtype, Bits bits) override {
    return stage(function_.constant(dtype, bits, width_), bits);
  }

  const Bits* constant_bits(Staged staged) const override {
    const std::optional<Bits>& bits = values_[staged.id].bits;
    return bits ? &*bits : nullptr;
  }

  Staged apply(MachineOp op, DType result, std::span<const Staged> operands) override {
    std::vector<Value> values;
    for (const Staged operand : operands) values.push_back(value(operand));
    return stage(instruction(op, result, values));
  }

  Staged call_if(Staged condition, const math::RareFunction& rare,
                 std::span<const Staged> arguments, Staged otherwise) override {
    const Slot result = function_.slot(value(otherwise));
    const auto call = [&] {
      std::vector<Value> values = {value(condition), value(otherwise)};
      for (const Staged argument : arguments) values.push_back(value(argument));
      function_.set(result, call_rare(rare, values));
    };
    function_.when(function_.any(value(condition)), call, true);
    return stage(function_.get(result));
  }

  std::vector<Staged> repeat(
      std::span<const Staged> state,
      FunctionRef<std::vector<Staged>(std::span<const Staged>)> step) override {
    std::vector<Slot> slots;
    for (const Staged entry : state) slots.push_back(function_.slot(value(entry)));
    const auto current = [&] {
      std::vector<Staged> entries;
      entries.reserve(slots.size());
      for (const Slot& slot : slots) entries.push_back(stage(function_.get(slot)));
      return entries;
    };
    function_.repeat_while([&] { return function_.any(function_.get(slots[0])); },
                           [&] {
                             const std::vector<Staged> next = step(current());
                             for (std::size_t i = 0; i < slots.size(); ++i)
                               function_.set(slots[i], value(next[i]));
                           });
    return current();
  }

  Staged lookup(std::span<const std::uint64_t> table, Staged index) override {
    const std::string type = concat('[', table.size(), " x i64]");
    const std::string entries =
        join(table, ", ", [](Bits entry) { return scalar_constant(DType::UInt64, entry).typed(); });
    const std::string name = "@table." + digest_of(entries).hex();
    function_.module().require(
        name, [&] { return concat(name, " = private constant ", type, " [", entries, ']'); });
    const std::string first = function_.define("bitcast ", type, "* ", name, " to i64*");
    return stage(function_.load(function_.element_address(first, DType::UInt64, value(index)),
                                DType::UInt64));
  }

 private:
  // `values` are the condition, the value otherwise, and the arguments. They go through memory to
  // a function that visits the lanes, which keeps the caller's code short.
  Value call_rare(const math::RareFunction& rare, std::span<const Value> values) {
    std::string arguments;
    std::string result;
    for (const Value& each : values) {
      const std::string address = function_.allocate(each.dtype, width_);
      function_.store(address, each);
      append(arguments, ", ", memory_type(each.dtype), "* ", address);
      if (&each == &values[1]) result = address;
    }
    const std::string name = concat("@rare.", rare.name, '.', values[2].dtype);
    function_.module().require(name, [&] { return define_rare(rare, name, values); });
    function_.line("call void ", name, "(i64 ", width_, arguments, ')');
    return function_.load(result, values[1].dtype, width_);
  }

  std::string define_rare(const math::RareFunction& rare, const std::string& name,
                          std::span<const Value> values) {
    FunctionWriter function(function_.module());
    function.count(number(0), {"%lanes"}, 1, [&](const Value& lane) {
      const auto address = [&](std::size_t i) {
        return function.element_address(concat("%p", i), values[i].dtype, lane);
      };
      function.when(function.load(address(0), DType::Bool), [&] {
        LlvmEmitter emitter(function, 1);
        std::vector<Staged> arguments;
        for (std::size_t i = 2; i < values.size(); ++i) {
          arguments.push_back(emitter.stage(function.load(address(i), values[i].dtype)));
        }
        const Value result = emitter.value(rare.define(emitter, arguments));
        function.store(address(1), result);
      });
    });
    std::string parameters;
    for (std::size_t i = 0; i < values.size(); ++i)
      append(parameters, ", ", memory_type(values[i].dtype), "* %p", i);
    return function.finish(
        concat("internal void ", name, "(i64 %lanes", parameters, ") cold noinline"), "ret void");
  }

  Value intrinsic(std::string_view name, std::span<const Value> operands) {
    std::vector<std::pair<std::string, std::string>> arguments;
    for (const Value& operand : operands) arguments.emplace_back(operand.type(), operand.name);
    const DType dtype = operands[0].dtype;
    return {function_.call(operands[0].type(),
                           concat("@llvm.", name, '.', type_suffix(dtype, width_)), arguments),
            dtype, width_};
  }

  // LLVM calls an out-of-range result poison, which would spread. Frozen, it is just some value.
  Value frozen(const Value& value) {
    return {function_.define("freeze ", value.typed()), value.dtype, width_};
  }

  Value shift(std::string_view name, const Value& shifted, const Value& count) {
    return frozen(function_.binary(name, shifted, count));
  }

  Value instruction(MachineOp op, DType result, std::span<const Value> operands) {
    const Value& first = operands[0];
    const std::string_view flags =
        function_.module().fast_math() ? " contract reassoc nsz arcp" : "";
    const auto binary = [&](std::string_view for_float, std::string_view for_signed,
                            std::string_view for_unsigned) {
      if (!is_float(first.dtype)) {
        return function_.binary(is_signed(first.dtype) ? for_signed : for_unsigned, first,
                                operands[1]);
      }
      return function_.binary(concat(for_float, for_float.starts_with("fcmp") ? "" : flags), first,
                              operands[1]);
    };
    switch (op) {
      case MachineOp::Convert: {
        if (first.dtype == result) return first;
        const Value converted = function_.cast(conversion(first.dtype, result), first, result);
        return is_float(first.dtype) && !is_float(result) ? frozen(converted) : converted;
      }
      case MachineOp::Bitcast: return function_.cast("bitcast", first, result);
      case MachineOp::Select: return function_.select(first, operands[1], operands[2]);
      case MachineOp::Add: return binary("fadd", "add", "add");
      case MachineOp::Subtract: return binary("fsub", "sub", "sub");
      case MachineOp::Multiply: return binary("fmul", "mul", "mul");
      case MachineOp::Divide: return binary("fdiv", "sdiv", "udiv");
      case MachineOp::Remainder: return binary("", "srem", "urem");
      case MachineOp::Fma: return intrinsic("fma", operands);
      case MachineOp::Negate: return {function_.define("fneg ", first.typed()), result, width_};
      case MachineOp::Abs: return intrinsic("fabs", operands);
      case MachineOp::CopySign: return intrinsic("copysign", operands);
      case MachineOp::Floor: return intrinsic("floor", operands);
      case MachineOp::Ceil: return intrinsic("ceil", operands);
      case MachineOp::Truncate: return intrinsic("trunc", operands);
      case MachineOp::Round: return intrinsic("nearbyint", operands);
      case MachineOp::Sqrt: return intrinsic("sqrt", operands);
      case MachineOp::Equal: return binary("fcmp oeq", "icmp eq", "icmp eq");
      case MachineOp::NotEqual: return binary("fcmp une", "icmp ne", "icmp ne");
      case MachineOp::Less: return binary("fcmp olt", "icmp slt", "icmp ult");
      case MachineOp::LessEqual: return binary("fcmp ole", "icmp sle", "icmp ule");
      case MachineOp::And: return binary("", "and", "and");
      case MachineOp::Or: return binary("", "or", "or");
      case MachineOp::Xor: return binary("", "xor", "xor");
      case MachineOp::ShiftLeft: return shift("shl", first, operands[1]);
      case MachineOp::ShiftRight:
        return shift(is_signed(result) ? "ashr" : "lshr", first, operands[1]);
    }
    internal_error("unknown machine operation");
  }

  FunctionWriter& function_;
  int width_;
  // A deque, because `constant_bits` hands out pointers.
  std::deque<Operand> values_;
};

// The same integer scalar, by way of an empty instruction that no analysis sees through.
Value opaque(FunctionWriter& function, const Value& value) {
  return {function.define("call ", value.type(), R"( asm "", "=r,0"()", value.typed(),
                          ") nounwind readnone willreturn"),
          value.dtype, 1};
}

}  // namespace

Value write_scalar_op(FunctionWriter& function, graph::ScalarOp op, DType result,
                      std::span<const Operand> operands) {
  int width = 1;
  for (const Operand& operand : operands) width = std::max(width, operand.value.width);
  LlvmEmitter emitter(function, width);
  // LLVM's strength reduction spends seconds on a loop counter that it can follow into a hash.
  const bool hides_operands =
      width == 1 && (op == graph::ScalarOp::ThreefryFirst || op == graph::ScalarOp::ThreefrySecond);
  std::vector<Staged> staged;
  for (const auto& [value, bits] : operands) {
    if (bits) {
      staged.push_back(emitter.constant(value.dtype, *bits));
    } else {
      staged.push_back(
          emitter.stage(hides_operands ? opaque(function, value) : function.splat(value, width)));
    }
  }
  return emitter.value(math::expand(emitter, op, result, staged));
}

Value write_scalar_op(FunctionWriter& function, graph::ScalarOp op, const Value& left,
                      const Value& right) {
  return write_scalar_op(function, op, left.dtype, std::array<Operand, 2>{{{left}, {right}}});
}

}  // namespace frit::cpu
