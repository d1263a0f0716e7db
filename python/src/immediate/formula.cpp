#include "immediate/formula.h"

#include <cstring>

#include "base/float_mode.h"
#include "graph/complex.h"
#include "graph/trace.h"

namespace frit::python {
namespace {

using graph::Primitive;

Array parameter_like(graph::Trace& trace, const Elements& x) {
  return Array(trace.parameter({x.dtype, x.is_weak ? Shape{} : Shape{2}}), x.is_weak);
}

void copy_number(const std::byte* source, void* target, int width) {
  if (width == sizeof(Bits)) {
    std::memcpy(target, source, sizeof(Bits));
  } else {
    std::memcpy(target, source, width);
  }
}

}  // namespace

std::byte* scratch(std::size_t index, std::int64_t elements) {
  static std::vector<std::vector<Bits>>& rooms =
      *new std::vector<std::vector<Bits>>(kMostSlots + 3);
  std::vector<Bits>& room = rooms[index];
  if (std::ssize(room) < elements) room.resize(elements);
  return reinterpret_cast<std::byte*>(room.data());
}

std::unique_ptr<Formula> Formula::learn(Function function, const Elements& x, const Elements& y) {
  if (is_half(x.dtype) || is_half(y.dtype)) return nullptr;
  auto formula = std::make_unique<Formula>();
  graph::Closure closure;
  try {
    graph::Trace trace;
    const Array first = parameter_like(trace, x);
    const Array result = function(first, parameter_like(trace, y));
    if (result.weak()) return nullptr;
    formula->dtype_ = result.dtype();
    closure = trace.close(graph::split_complex({&result.node(), 1}), graph::Literals::MakeConstant);
  } catch (const Error&) {
    return nullptr;
  }
  SmallVector<std::uint8_t, kOperandSlots> inputs;
  for (int part = 0; part < x.part_count(); ++part) inputs.push_back(part);
  for (int part = 0; part < y.part_count(); ++part) inputs.push_back(2 + part);
  const bool is_simple = closure.captures.empty() && formula->append(*closure.program, inputs);
  return is_simple ? std::move(formula) : nullptr;
}

bool Formula::append(const graph::Program& program, std::span<const std::uint8_t> input_slots) {
  std::vector<std::uint8_t> slots(program.size());
  for (graph::ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    if (operation.primitive == Primitive::Input) {
      slots[value] = input_slots[operation.position()];
      continue;
    }
    if (operation.primitive == Primitive::Broadcast) {
      slots[value] = slots[operands[0]];
      continue;
    }
    Step step{.width = item_size(type.dtype)};
    if (operation.primitive == Primitive::Constant) {
      step.constant = operation.bits();
    } else if (operation.primitive == Primitive::Elementwise) {
      step.loop =
          math::element_loop(operation.scalar, program.type(operands.back()).dtype, type.dtype);
      for (const graph::ValueId operand : operands) step.operands.push_back(slots[operand]);
    } else {
      return false;
    }
    for (const std::uint8_t slot : step.operands) is_used_[slot] = true;
    slots[value] = kOperandSlots + steps_.size();
    steps_.push_back(std::move(step));
    if (slots[value] >= kMostSlots) return false;
  }
  for (const graph::ValueId output : program.outputs) {
    outputs_.push_back(slots[output]);
    is_used_[slots[output]] = true;
  }
  return true;
}

void Formula::run_on_numbers(const Elements& x, const Elements& y,
                             const std::array<std::byte*, 2>& parts) const {
  std::array<Bits, kMostSlots> numbers;
  for (int part = 0; part < x.part_count(); ++part)
    copy_number(x.parts[part], &numbers[part], x.width());
  for (int part = 0; part < y.part_count(); ++part)
    copy_number(y.parts[part], &numbers[2 + part], y.width());
  std::array<const void*, 4> operands;
  for (std::size_t slot = kOperandSlots; const Step& step : steps_) {
    for (std::size_t i = 0; i < step.operands.size(); ++i) operands[i] = &numbers[step.operands[i]];
    numbers[slot] = step.constant;
    if (step.loop != nullptr) step.loop(&numbers[slot], operands.data(), 1);
    ++slot;
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    copy_number(reinterpret_cast<std::byte*>(&numbers[outputs_[i]]), parts[i],
                item_size(real_dtype(dtype_)));
  }
}

void Formula::run(const Elements& x, const Elements& y, const Region& result,
                  const std::array<std::byte*, 2>& parts) const {
  const StandardFloatMode mode;
  if (result.size == 1) return run_on_numbers(x, y, parts);
  Region dense = result;
  std::array<const std::byte*, kMostSlots> slots;
  const auto spread = [&](std::size_t slot, const std::byte* source, const Region& from,
                          int width) {
    slots[slot] = source;
    if (from.size == result.size && from.is_dense(width)) return;
    std::byte* room = scratch(slot, result.size);
    dense.make_dense(width);
    copy_region(source, from, room, dense, width);
    slots[slot] = room;
  };
  for (std::size_t slot = 0; slot < kOperandSlots; ++slot) {
    const Elements& operand = slot < 2 ? x : y;
    if (is_used_[slot]) spread(slot, operand.parts[slot % 2], operand.region, operand.width());
  }
  std::array<const void*, 4> operands;
  for (std::size_t slot = kOperandSlots; const Step& step : steps_) {
    if (step.loop == nullptr) {
      spread(slot++, reinterpret_cast<const std::byte*>(&step.constant), Region(), step.width);
      continue;
    }
    for (std::size_t i = 0; i < step.operands.size(); ++i) operands[i] = slots[step.operands[i]];
    const auto* output = std::ranges::find(outputs_, slot);
    std::byte* target =
        output != outputs_.end() ? parts[output - outputs_.begin()] : scratch(slot, result.size);
    step.loop(target, operands.data(), result.size);
    slots[slot++] = target;
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (slots[outputs_[i]] != parts[i])
      std::memcpy(parts[i], slots[outputs_[i]], result.size * item_size(real_dtype(dtype_)));
  }
}

void Formulas::learn(std::size_t place, Formula::Function function, const Elements& x,
                     const Elements& y) {
  entries_.resize(kKinds * kKinds);
  entries_[place] = {.is_learnt = true, .formula = Formula::learn(function, x, y)};
}

}  // namespace frit::python
