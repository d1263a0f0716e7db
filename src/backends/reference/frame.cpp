#include "backends/reference/frame.h"

#include <algorithm>

#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "backends/reference/views.h"
#include "base/counters.h"
#include "base/fail.h"
#include "base/shape_math.h"
#include "base/small_part.h"

namespace frit::reference {
namespace {

using graph::Primitive;
using graph::ValueId;

// Looking at one slot costs about as much as copying this many bytes.
constexpr std::int64_t kBytesPerSlotVisit = 32;
// Dispatching an instruction costs about as much as this many elements.
constexpr std::int64_t kElementsPerDispatch = 128;
// Copying a part this many times smaller than its array costs little beside computing the array.
constexpr std::int64_t kSmallPartRatio = 4;
// An array this small takes about as much memory as a slot does.
constexpr std::int64_t kSlotSizedBytes = 256;

bool does_work(Primitive primitive) {
  return primitive == Primitive::Elementwise || primitive == Primitive::Library ||
         (primitive >= Primitive::Concatenate && primitive <= Primitive::Reduce);
}

template <class T>
T scalar_value(const View& scalar) {
  Bits bits = 0;
  Cursor(scalar).read(1, reinterpret_cast<std::byte*>(&bits));
  return from_bits<T>(bits);
}

bool any_true(const View& flags) {
  if (flags.type.rank() == 0) return scalar_value<bool>(flags);
  const Value any = allocate({.dtype = DType::Bool});
  reduce(graph::Combine::Maximum, flags, other_axes(flags.type.rank(), {}), any.view);
  return scalar_value<bool>(any.view);
}

// `type` with one element along each axis where every operand repeats itself.
Type distinct_part(Type type, Views operands) {
  for (int axis = 0; axis < type.rank(); ++axis) {
    const auto repeats = [&](const View* x) { return x->strides.empty() || x->strides[axis] == 0; };
    if (type.shape[axis] > 1 && std::ranges::all_of(operands, repeats)) type.shape[axis] = 1;
  }
  return type;
}

// Whether an elementwise result of type `part` can take the place of the operand x.
bool has_layout_of(const Type& part, const View& x) {
  if (x.item_bytes() != item_size(part.dtype) || x.type.rank() != part.rank()) return false;
  std::int64_t expected = 1;
  for (std::size_t axis = x.strides.size(); axis-- > 0;) {
    if (part.shape[axis] != 1 && x.strides[axis] != expected) return false;
    expected *= part.shape[axis];
  }
  return true;
}

}  // namespace

bool is_storable(const Value& value) {
  return value.buffer && value.view.is_dense() &&
         !is_small_part(value.view.type.bytes(), *value.buffer);
}

Frame::Frame(const graph::Program& program, Journal& journal)
    : program_(program), journal_(journal), slots_(program.size()) {
  for (const ValueId output : program.outputs) slots_[output].last_use = program.size();
  for (ValueId user = program.size(); user-- > 0;) {
    if (slots_[user].last_use == graph::kNoValue) continue;
    for (const ValueId operand : program[user].operands) {
      slots_[operand].last_use = std::max(slots_[operand].last_use, user);
    }
  }
}

void Frame::set_input(std::size_t position, Value value) {
  Slot& slot = slots_[program_.inputs[position]];
  if (slot.last_use != graph::kNoValue) slot.value = std::move(value);
}

void Frame::run() {
  std::int64_t launches = 0;
  pacer_.count(kElementsPerDispatch);
  for (current_ = 0; current_ < program_.size(); ++current_) {
    const Instruction& instruction = program_[current_];
    Slot& slot = slots_[current_];
    if (slot.last_use == graph::kNoValue || instruction.primitive() == Primitive::Input) continue;
    pacer_.count(kElementsPerDispatch +
                 std::min(instruction.type.size(), Pacer::kElementsBetweenPolls));
    slot.value = compute(instruction);
    drop_dying_operands(instruction);
    if (does_work(instruction.primitive())) ++launches;
  }
  counters.launches += launches;
}

SmallVector<Value, 2> Frame::take_outputs() {
  SmallVector<Value, 2> outputs;
  for (const ValueId output : program_.outputs) outputs.push_back(slots_[output].value);
  for (const ValueId output : program_.outputs) slots_[output].value.buffer.reset();
  return outputs;
}

Value Frame::compute(const Instruction& instruction) {
  const auto& [operation, type, operands] = instruction;
  const auto seen_as = [&](View rearranged) {
    Value result = take(instruction, 0);
    result.view = std::move(rearranged);
    return result;
  };
  switch (operation.primitive) {
    case Primitive::Constant:
      return {.view = dense_view(reinterpret_cast<const std::byte*>(&operation.bits()), type)};
    case Primitive::Iota: return {.view = dense_view(nullptr, type)};
    case Primitive::Elementwise: return run_elementwise(instruction);
    case Primitive::Broadcast: return seen_as(broadcast(view(operands[0]), type.shape));
    case Primitive::Reshape: return reshape(take(instruction, 0), type.shape);
    case Primitive::Transpose: return seen_as(with_axes(view(operands[0]), operation.axes()));
    case Primitive::Slice: {
      const View part = window(view(operands[0]), operation, type.shape);
      return is_small_part_of_temporary(instruction) ? dense_copy(part) : seen_as(part);
    }
    case Primitive::Concatenate: {
      Value result = allocate(type);
      concatenate(views(instruction), operation.axis(), result.view);
      return result;
    }
    case Primitive::UpdateSlice: return run_update_slice(instruction);
    case Primitive::Gather: {
      Value result = allocate(type);
      gather(view(operands[0]), views(instruction, 1), result.view);
      return result;
    }
    case Primitive::Scatter: return run_scatter(instruction);
    case Primitive::Reduce: {
      Value result = allocate(type);
      reduce(operation.combine, view(operands[0]), operation.axes(), result.view);
      return result;
    }
    case Primitive::Loop: results_[current_] = run_loop(instruction); return {};
    case Primitive::If: results_[current_] = run_if(instruction); return {};
    case Primitive::Call: results_[current_] = run_call(instruction); return {};
    case Primitive::Library: results_[current_] = run_library(instruction); return {};
    case Primitive::Result: return results_.at(operands[0])[operation.position()];
    case Primitive::Input:
    case Primitive::Check: break;
  }
  internal_error("the reference engine was given a check to run");
}

Value Frame::run_elementwise(const Instruction& instruction) {
  const OperandViews operands = views(instruction);
  const Type part = distinct_part(instruction.type, operands);
  const auto* reusable = std::ranges::find_if(instruction.operands, [&](ValueId operand) {
    const Value& x = slots_[operand].value;
    return is_dying(operand) && x.is_exclusive() && has_layout_of(part, x.view) &&
           (!x.is_donated() || (is_last_allocation() && is_storable(x)));
  });
  Value result;
  if (reusable == instruction.operands.end()) {
    result = allocate(part);
  } else {
    Value& x = slots_[*reusable].value;
    result = {dense_view(x.view.data(), part), std::move(x.buffer), x.caller_references};
  }
  const Uninterruptible in_place(result.is_donated());
  elementwise(instruction.operation.scalar, operands, result.view);
  if (part != instruction.type) result.view = broadcast(result.view, instruction.type.shape);
  return result;
}

Value Frame::run_update_slice(const Instruction& instruction) {
  Value result = take_for_update(instruction);
  const View& update = view(instruction.operands[1]);
  const View place = window(result.view, instruction.operation, update.type.shape);
  if (result.is_donated() && !is_last_allocation()) journal_.save(place);
  const Uninterruptible without_journal(result.is_donated() && is_last_allocation());
  copy_elements(update, place);
  return result;
}

Value Frame::run_scatter(const Instruction& instruction) {
  Value result = take_for_update(instruction);
  const View& updates = view(instruction.operands[1]);
  if (result.is_donated() && !is_last_allocation()) {
    std::vector<Value> indices;
    for (std::size_t i = 2; i < instruction.operands.size(); ++i) {
      indices.push_back(slots_[instruction.operands[i]].value);
    }
    journal_.save(result.view, std::move(indices), updates.type);
  }
  const Uninterruptible without_journal(result.is_donated() && is_last_allocation());
  scatter(instruction.operation.combine, updates, views(instruction, 2), result.view);
  return result;
}

std::vector<Value> Frame::run_loop(const Instruction& instruction) {
  const graph::Operation& operation = instruction.operation;
  const auto lower = scalar_value<std::int64_t>(view(instruction.operands[0]));
  const auto upper = scalar_value<std::int64_t>(view(instruction.operands[1]));
  // The carries, then the invariants.
  std::vector<Value> state;
  for (std::size_t i = graph::kFirstCarryOperand; i < instruction.operands.size(); ++i)
    state.push_back(take_for_body(instruction, i));
  const std::size_t carries = operation.result_types().size();

  Frame body(operation.body(), journal_);
  for (std::int64_t counter = lower; counter < upper; ++counter) {
    if (operation.stops_early() && !scalar_value<bool>(state[0].view)) break;
    body.set_input(0, {.view = {.offset = counter, .type = {.dtype = DType::Int64}}});
    for (std::size_t i = 0; i < state.size(); ++i) {
      body.set_input(graph::kFirstCarryInput + i, i < carries ? std::move(state[i]) : state[i]);
    }
    body.run();
    std::ranges::move(body.take_outputs(), state.begin());
  }
  state.resize(carries);
  return state;
}

std::vector<Value> Frame::run_if(const Instruction& instruction) {
  if (any_true(view(instruction.operands[0]))) return run_call(instruction);
  std::vector<Value> carries;
  carries.reserve(instruction.operation.result_types().size());
  for (std::size_t i = 0; i < instruction.operation.result_types().size(); ++i)
    carries.push_back(take_for_body(instruction, graph::kFirstCarryInput + i));
  return carries;
}

std::vector<Value> Frame::run_call(const Instruction& instruction) {
  Frame body(instruction.operation.body(), journal_);
  for (std::size_t i = 0; i < instruction.operands.size(); ++i)
    body.set_input(i, take_for_body(instruction, i));
  body.run();
  std::vector<Value> results;
  for (Value& output : body.take_outputs()) results.push_back(std::move(output));
  return results;
}

std::vector<Value> Frame::run_library(const Instruction& instruction) {
  raise_if_interrupted();
  SmallVector<Value, 2> operands;
  for (const ValueId operand : instruction.operands) operands.push_back(slots_[operand].value);
  std::vector<Value> results;
  std::vector<std::byte*> targets;
  for (const Type& type : instruction.operation.result_types()) {
    results.push_back(allocate(type));
    targets.push_back(results.back().view.writable_data());
  }
  reference::run_library(instruction.operation, operands, targets);
  return results;
}

Frame::OperandViews Frame::views(const Instruction& instruction, std::size_t first) const {
  OperandViews operands;
  for (std::size_t i = first; i < instruction.operands.size(); ++i) {
    operands.push_back(&view(instruction.operands[i]));
  }
  return operands;
}

Value Frame::take(const Instruction& instruction, std::size_t position) {
  const auto& operands = instruction.operands;
  const ValueId operand = operands[position];
  const bool is_read_again =
      !is_dying(operand) ||
      std::find(operands.begin() + position + 1, operands.end(), operand) != operands.end();
  if (is_read_again) return slots_[operand].value;
  return std::move(slots_[operand].value);
}

// A body cannot tell what its caller will allocate, and the journal would grow with every step of a
// loop. So the first update of a donated array copies it.
Value Frame::take_for_body(const Instruction& instruction, std::size_t position) {
  Value operand = take(instruction, position);
  if (operand.is_donated()) operand.caller_references = Value::kReadOnly;
  return operand;
}

Value Frame::take_for_update(const Instruction& instruction) {
  Value x = take(instruction, 0);
  if (!is_storable(x) || x.caller_references == Value::kReadOnly) return dense_copy(x.view);
  if (!x.is_exclusive() && is_dying(instruction.operands[0])) copy_views_of(x);
  const bool can_be_undone =
      !x.is_donated() || is_last_allocation() ||
      journal_.has_room(program_.type(instruction.operands[1]).bytes(), x.view);
  if (!x.is_exclusive() || !can_be_undone) return dense_copy(x.view);
  return x;
}

// As a view it would keep the whole array, and an unrolled loop would keep one for each step.
bool Frame::is_small_part_of_temporary(const Instruction& slice) const {
  const ValueId array = slice.operands[0];
  const Value& whole = slots_[array].value;
  return program_[array].primitive() != Primitive::Input && whole.buffer &&
         whole.caller_references != Value::kReadOnly &&
         (whole.buffer->bytes() - kSlotSizedBytes) / kSmallPartRatio > slice.type.bytes();
}

// In `x[i] = x[j]`, copying x[j] is cheaper than copying x.
void Frame::copy_views_of(const Value& array) {
  std::int64_t budget = array.view.type.bytes() - (kBytesPerSlotVisit * current_);
  for (ValueId value = 0; value < current_ && budget > 0; ++value) {
    Value& other = slots_[value].value;
    if (other.buffer != array.buffer) continue;
    budget -= other.view.type.bytes();
    if (budget > 0) other = dense_copy(other.view);
  }
}

// Whether the run allocates no array after this instruction, given that its result is storable.
bool Frame::is_last_allocation() const {
  return current_ + 1 == program_.size() &&
         std::ranges::all_of(program_.outputs, [&](ValueId output) {
           return output == current_ || is_storable(slots_[output].value);
         });
}

void Frame::drop_dying_operands(const Instruction& instruction) {
  for (const ValueId operand : instruction.operands) {
    if (!is_dying(operand)) continue;
    slots_[operand].value.buffer.reset();
    if (instruction.primitive() == Primitive::Result) results_.erase(operand);
  }
}

}  // namespace frit::reference
