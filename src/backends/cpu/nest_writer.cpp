#include "backends/cpu/nest_writer.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/interleaved_memory.h"
#include "backends/cpu/sums_as_fma.h"
#include "base/fail.h"
#include "base/shape_math.h"
#include "loops/queries.h"

namespace frit::cpu {

using graph::ScalarOp;
using loops::Id;
using loops::Kind;
using loops::Statement;

namespace {

bool fits_in_32_bits(const loops::Range& range) {
  return range.is_within(std::numeric_limits<std::int32_t>::min(),
                         std::numeric_limits<std::int32_t>::max());
}

}  // namespace

bool is_straight(const loops::Nest& nest, const loops::Block& block) {
  return std::ranges::all_of(block.statements, [&](Id id) {
    return !has_body(nest[id].kind) || (nest[id].kind == Kind::Loop && most_trips(nest, id) <= 1 &&
                                        is_straight(nest, nest.body(id)));
  });
}

NestWriter::NestWriter(FunctionWriter& function, const loops::Nest& nest, BufferAddresses buffers,
                       Surroundings surroundings)
    : function_(function),
      nest_(nest),
      buffers_(std::move(buffers)),
      around_(surroundings),
      values_(nest.statements.size()) {}

void NestWriter::write_whole() { write_block(nest_.blocks[0]); }

void NestWriter::write_units(const Value& begin, const Value& end) {
  divided_ = divide_into_units(nest_).map;
  units_ = {begin, end};
  write_whole();
}

Value NestWriter::value(Id id) {
  if (stride(id) == kUniform || stride(id) == kVarying) return values_[id];
  return lane_sequence(function_, values_[id], stride(id), lanes_.width);
}

Value NestWriter::real_registers(const Value& value) {
  const int register_lanes = function_.module().machine().vector_bytes / item_size(value.dtype);
  const auto count = static_cast<int>(round_up(lanes_.count, register_lanes));
  return padded(function_, value, std::min(count, lanes_.width), lanes_.width, 0);
}

Access NestWriter::access(const Statement& statement) {
  const Id position = statement.operands[0];
  const BufferAddress& buffer = buffers_.at(statement.buffer);
  return {.elements = function_.define("bitcast i8* ", buffer.pointer, " to ",
                                       memory_type(statement.dtype), '*'),
          .dtype = statement.dtype,
          .position = values_[position],
          .stride = stride(position),
          .lanes = lanes_,
          .is_in_memory =
              nest_[position].range.high > compiler::kSmallBufferBytes / item_size(statement.dtype),
          .alias_tag = buffer.alias_tag};
}

void NestWriter::write_block(const loops::Block& block) {
  for (const Id id : block.statements) {
    write_statement(id);
    const Kind kind = nest_[id].kind;
    if (stride(id) == kVarying && kind != Kind::Store && !has_body(kind)) {
      values_[id] = function_.splat(values_[id], lanes_.width);
    }
  }
}

void NestWriter::write_statement(Id id) {
  const Statement& statement = nest_[id];
  const loops::Ids& operands = statement.operands;
  switch (statement.kind) {
    case Kind::Constant: values_[id] = scalar_constant(statement.dtype, statement.bits); break;
    case Kind::Variable: break;
    case Kind::Affine: values_[id] = write_affine(id); break;
    case Kind::Quotient:
    case Kind::Remainder: values_[id] = write_division(id); break;
    case Kind::Scalar: values_[id] = write_by_cases(id); break;
    case Kind::Load:
    case Kind::Store: write_access(id); break;
    case Kind::Map: write_map(id); break;
    case Kind::Reduce: write_reduce(id); break;
    case Kind::Loop: write_loop(id); break;
    case Kind::Result: values_[id] = results_[operands[0]][statement.number]; break;
    case Kind::If:
    case Kind::Launch:
    case Kind::Kernel:
    case Kind::Call:
    case Kind::Swap:
    case Kind::Alloc: internal_error("a kernel has a statement that belongs between kernels");
  }
}

// A processor does not foresee a reduction's walk down the columns of a large array.
void NestWriter::prefetch_later_row(const Statement& position, const Access& source) {
  constexpr std::int64_t kMinRowBytes = 1 << 10;
  constexpr std::int64_t kMinArrayBytes = 2 << 20;
  constexpr std::int64_t kRowsAhead = 8;
  const auto term = std::ranges::find(position.operands, reduced_) - position.operands.begin();
  if (position.kind != Kind::Affine || source.stride != 1 || term == std::ssize(position.operands))
    return;
  const std::int64_t row_bytes = std::abs(position.coefficients[term]) * item_size(source.dtype);
  if (row_bytes >= kMinRowBytes && nest_.extent(reduced_) >= kMinArrayBytes / row_bytes)
    prefetch_lanes(function_, source, kRowsAhead * position.coefficients[term]);
}

void NestWriter::write_access(Id id) {
  if (const auto groups = groups_.find(id); groups != groups_.end()) {
    for (const loops::InterleavedGroup& group : groups->second) write_group(id, group);
    return;
  }
  const Statement& statement = nest_[id];
  const loops::Ids& operands = statement.operands;
  const Access place = access(statement);
  if (statement.kind == Kind::Load) {
    prefetch_later_row(nest_[operands[0]], place);
    const bool is_clamped = place.stride == kVarying && unclamped_strides_[operands[0]] == 1;
    values_[id] = (is_clamped ? load_clamped_lanes : load_lanes)(function_, place);
    return;
  }
  const Value stored = value(operands[1]);
  store_lanes(function_, place, stored, statement.combines[0],
              operands.size() > 2 ? std::optional(value(operands[2])) : std::nullopt);
}

void NestWriter::write_group(Id id, const loops::InterleavedGroup& group) {
  Access first = access(nest_[id]);
  const auto field = static_cast<Bits>(std::ranges::find(group, id) - group.begin());
  first.position = function_.binary("sub", first.position,
                                    function_.constant(DType::Int64, field, first.position.width));
  std::vector<Value> fields;
  if (nest_[id].kind == Kind::Load) {
    fields = load_interleaved(function_, first, static_cast<int>(group.size()));
    for (std::size_t i = 0; i < group.size(); ++i) values_[group[i]] = fields[i];
    return;
  }
  for (const Id store : group) fields.push_back(value(nest_[store].operands[1]));
  store_interleaved(function_, first, std::move(fields));
}

Value NestWriter::write_affine(Id id) {
  const Statement& statement = nest_[id];
  const int width = stride(id) == kVarying ? lanes_.width : 1;
  // The constant comes last, so that positions which differ only in it share their sum.
  Value sum = function_.constant(DType::Int64, 0, width);
  for (std::size_t i = 0; i < statement.operands.size(); ++i) {
    const Id operand = statement.operands[i];
    const Value term = width == 1 ? values_[operand] : value(operand);
    const Value factor =
        function_.constant(DType::Int64, to_bits(statement.coefficients[i]), term.width);
    sum =
        function_.binary("add", sum, function_.splat(function_.binary("mul", term, factor), width));
  }
  return function_.binary("add", sum,
                          function_.constant(DType::Int64, to_bits(statement.number), width));
}

// Vector units divide by multiplying, which they can do only in 32 bits.
Value NestWriter::write_division(Id id) {
  const Statement& statement = nest_[id];
  Value dividend = value(statement.operands[0]);
  const bool narrows = dividend.width > 1 && fits_in_32_bits(nest_[statement.operands[0]].range);
  if (narrows) dividend = function_.cast("trunc", dividend, DType::UInt32);
  const Value result =
      function_.binary(statement.kind == Kind::Quotient ? "udiv" : "urem", dividend,
                       function_.constant(dividend.dtype, statement.number, dividend.width));
  return narrows ? function_.cast("zext", result, DType::Int64) : result;
}

Value NestWriter::write_scalar(Id id) {
  const Statement& statement = nest_[id];
  const Id first = statement.operands[0];
  SmallVector<Operand, 4> operands;
  const bool converts_sequence = statement.scalar == ScalarOp::Convert &&
                                 stride(first) != kUniform && stride(first) != kVarying;
  const bool loses_nothing = fits_in_32_bits(nest_[first].range) ||
                             (is_integer(statement.dtype) && item_size(statement.dtype) <= 4);
  if (converts_sequence && loses_nothing) {
    // Only AVX-512 converts 64-bit lanes, and narrow ones take half the registers.
    const Value narrow = function_.cast("trunc", values_[first], DType::Int32);
    operands.push_back({lane_sequence(function_, narrow, stride(first), lanes_.width)});
  } else {
    for (const Id operand : statement.operands) {
      const bool is_constant = nest_[operand].kind == Kind::Constant;
      operands.push_back({stride(id) == kVarying ? value(operand) : values_[operand],
                          is_constant ? std::optional(nest_[operand].bits) : std::nullopt});
    }
  }
  if (sums_as_fma_.contains(id)) {
    return write_sum_as_fma(function_, statement.scalar, operands[0].value, operands[1].value);
  }
  return write_scalar_op(function_, statement.scalar, statement.dtype, operands);
}

Value NestWriter::is_unusual(const loops::UsualCase& usual) {
  const Value& index = values_[usual.index];
  return usual.length > 0 ? function_.binary("icmp uge", index, number(usual.length)) : index;
}

// A scalar off the usual path. In a loop, a branch that is not taken costs less than its selects.
Value NestWriter::write_by_cases(Id id) {
  const auto usual = around_.is_in_loop && strides_.empty() ? usual_case(nest_, id) : std::nullopt;
  if (!usual) return write_scalar(id);
  if (around_.may_give_up && usual->fault != loops::kNoId) {
    function_.when(is_unusual(*usual), [&] { give_up_at(function_, values_[usual->fault]); }, true);
    return values_[usual->value];
  }
  if (is_in_general_copy_) return write_scalar(id);
  const Slot result = function_.slot(values_[usual->value]);
  function_.when(is_unusual(*usual), [&] { function_.set(result, write_scalar(id)); }, true);
  return function_.get(result);
}

bool NestWriter::write_usual_case(Id id, UsualPath& path) {
  if (const std::optional<loops::UsualCase> usual = usual_case(nest_, id)) {
    path.leave_if(is_unusual(*usual));
    values_[id] = values_[usual->value];
    return true;
  }
  const Statement& statement = nest_[id];
  if (statement.kind != Kind::Scalar || statement.scalar != ScalarOp::Convert ||
      statement.dtype != DType::Int64 || !is_float(nest_[statement.operands[0]].dtype))
    return false;
  // Only a huge float or a NaN needs the conversion to saturate.
  const Value& real = values_[statement.operands[0]];
  const Value size =
      write_scalar_op(function_, ScalarOp::Abs, real.dtype, std::array{Operand{real}});
  path.leave_if(function_.binary("fcmp ugt", size, {"4611686018427387904.0"}));
  values_[id] = function_.cast("fptosi", real, DType::Int64);
  return true;
}

// Whatever can be computed before the first store comes first, so that it may leave the path.
void NestWriter::write_piece(const loops::Block& block, UsualPath* path) {
  if (path == nullptr) {
    const bool before = std::exchange(is_in_general_copy_, true);
    write_block(block);
    is_in_general_copy_ = before;
    return;
  }
  std::set<Id> later;
  for (const Id id : block.statements) {
    const Statement& statement = nest_[id];
    const auto is_later = [&](Id operand) { return later.contains(operand); };
    if (!is_value(statement.kind) || (statement.kind == Kind::Load && !later.empty()) ||
        std::ranges::any_of(statement.operands, is_later)) {
      later.insert(id);
    } else if (!write_usual_case(id, *path)) {
      write_statement(id);
    }
  }
  for (const Id id : block.statements) {
    if (later.contains(id)) write_statement(id);
  }
}

void NestWriter::write_step(const loops::Block& body, FunctionRef<void()> finish) {
  if (!strides_.empty() || is_in_general_copy_ || !is_straight(nest_, body)) {
    write_block(body);
    finish();
    return;
  }
  UsualPath path(function_);
  path.add([&](UsualPath* usual) {
    write_piece(body, usual);
    finish();
  });
  path.close();
}

void NestWriter::sweep(Id owner, const Span& span, std::int64_t poll_interval,
                       FunctionRef<void(const Value&, int)> body) {
  const Id variable = nest_.body(owner).variables.back();
  const int width = nest_[owner].lanes;
  const auto write_copy = [&](const Value& first, int count) {
    values_[variable] = first;
    if (width > 1)
      lanes_ = {std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(count))), 2), count};
    if (nest_[owner].kind == Kind::Map) return write_step(nest_.body(owner), [] {});
    write_block(nest_.body(owner));
    body(first, count);
  };
  if (width == 1) {
    count_polling(function_, span.begin, span.end, 1, poll_interval,
                  [&](const Value& index) { write_copy(index, 1); });
    return;
  }
  strides_ = lane_strides(nest_, variable);
  unclamped_strides_ = lane_strides(nest_, variable, loops::Clamps::Ignore);
  groups_ = find_interleaved_groups(nest_, strides_);
  sums_as_fma_ = choose_sums_as_fma(nest_, owner, strides_, function_.module().machine());
  const std::int64_t extent = nest_.extent(variable);
  const auto tail = static_cast<int>(extent % width);
  const Value tail_start = number(extent - tail);
  if (extent >= width) {
    sweep_whole_vectors(owner, {span.begin, function_.minimum(span.end, tail_start)}, poll_interval,
                        [&](const Value& first) { write_copy(first, width); });
  }
  if (tail > 0) {
    function_.when(function_.binary("icmp sgt", span.end, tail_start),
                   [&] { write_copy(tail_start, tail); });
  }
  strides_.clear();
  groups_.clear();
  lanes_ = {};
}

void NestWriter::write_map(Id id) {
  Span span{number(0), number(nest_.extent(nest_.body(id).variables[0]))};
  if (id == divided_) {
    const Value width = number(nest_[id].lanes);
    span = {function_.binary("mul", units_.begin, width),
            function_.binary("mul", units_.end, width)};
  }
  sweep(id, span, nest_[id].poll_interval, [](const Value&, int) {});
}

void NestWriter::write_loop(Id id) {
  const loops::Ids& operands = nest_[id].operands;
  const loops::Block& body = nest_.body(id);
  const auto as_carry = [&](std::size_t carry, Id from) {
    if (stride(body.variables[carry + 1]) != kVarying) return function_.splat(value(from), 1);
    return real_registers(value(from));
  };
  std::vector<Slot> carries;
  carries.reserve(body.yields.size());
  for (std::size_t carry = 0; carry < body.yields.size(); ++carry) {
    carries.push_back(function_.slot(as_carry(carry, operands[graph::kFirstCarryOperand + carry])));
  }
  const auto flag = [&] {
    Value flags = function_.get(carries[0]);
    if (flags.width > 1) flags = padded(function_, flags, lanes_.count, flags.width, 0);
    return function_.any(flags);
  };
  const auto step = [&](const Value& counter) {
    values_[body.variables[0]] = counter;
    for (std::size_t i = 0; i < carries.size(); ++i)
      values_[body.variables[i + 1]] = function_.get(carries[i]);
    write_step(body, [&] {
      for (std::size_t i = 0; i < carries.size(); ++i)
        function_.set(carries[i], as_carry(i, body.yields[i]));
    });
  };
  const bool was_in_loop = std::exchange(around_.is_in_loop, true);
  repeat_polling(function_, nest_[id], values_[operands[0]], values_[operands[1]], flag, step);
  around_.is_in_loop = was_in_loop;
  results_[id].clear();
  for (const Slot& carry : carries) results_[id].push_back(function_.get(carry));
}

}  // namespace frit::cpu
