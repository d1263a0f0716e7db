#include "passes/find_extremes_in_one_pass.h"

#include <bit>
#include <limits>

#include "base/shape_math.h"
#include "graph/build.h"
#include "graph/rewriter.h"
#include "graph/sequences.h"
#include "graph/trace.h"

namespace frit::compiler {
namespace {

using namespace graph;
using enum ScalarOp;

// Shorter searches are done in registers.
constexpr std::int64_t kShortestSearch = 17;
// A shorter row stays on chip between the two passes. A column does not, so chunks pay sooner.
constexpr std::int64_t kShortestChunkedRow = 4097;
constexpr std::int64_t kShortestChunkedColumn = 256;
// A key of 33 bits leaves these for the position.
constexpr int kPositionBits = 31;
constexpr std::int64_t kLastPosition = (std::int64_t{1} << kPositionBits) - 1;

struct Search {
  ValueId values;
  Combine extreme;
  int axis;
};

class Matcher {
 public:
  explicit Matcher(const ProgramBuilder& program) : program_(program) {}

  // min(where((x == extreme(x)) | (x != x), positions, length)), along one axis.
  std::optional<Search> match(const Instruction& first) const {
    if (first.primitive() != Primitive::Reduce || first.operation.combine != Combine::Minimum ||
        first.operation.axes().size() != 1 || !is(first.operands[0], Select)) {
      return std::nullopt;
    }
    const int axis = static_cast<int>(first.operation.axes()[0]);
    const Instruction& choice = program_[first.operands[0]];
    const Instruction& otherwise = program_[source(choice.operands[2])];
    if (is_float(choice.type.dtype) || !counts_along(choice.operands[1], choice.type.shape, axis) ||
        otherwise.primitive() != Primitive::Constant ||
        decode<std::int64_t>(choice.type.dtype, otherwise.operation.bits()) <
            choice.type.shape[axis]) {
      return std::nullopt;
    }
    const ValueId test = choice.operands[0];
    if (!is(test, Or)) return match_equal(test, kNoValue, axis);
    const ValueIds& sides = program_[test].operands;
    const int equal = is(sides[0], Equal) ? 0 : 1;
    const ValueIds& compared = program_[sides[1 - equal]].operands;
    if (!is(sides[1 - equal], NotEqual) || compared[0] != compared[1]) return std::nullopt;
    return match_equal(sides[equal], compared[0], axis);
  }

 private:
  bool is(ValueId value, ScalarOp op) const {
    return program_[value].primitive() == Primitive::Elementwise &&
           program_[value].operation.scalar == op;
  }

  ValueId skip(ValueId value, Primitive view) const {
    while (program_[value].primitive() == view) value = program_[value].operands[0];
    return value;
  }
  // The array that a broadcast repeats.
  ValueId source(ValueId value) const {
    return skip(skip(value, Primitive::Broadcast), Primitive::Reshape);
  }
  // That array's shape, as it lines up with `rank` axes.
  Shape source_shape(ValueId value, std::size_t rank) const {
    const Shape& shape = program_.type(skip(value, Primitive::Broadcast)).shape;
    return concatenated(Shape(rank - shape.size(), 1), shape);
  }

  bool counts_along(ValueId value, const Shape& shape, int axis) const {
    const auto unconverted = [&](ValueId each) {
      const bool is_exact = is(each, Convert) && program_.type(each).dtype == DType::Int32;
      return is_exact ? program_[each].operands[0] : each;
    };
    value = unconverted(value);
    Shape column(shape.size(), 1);
    column[axis] = shape[axis];
    return source_shape(value, shape.size()) == column &&
           program_[source(unconverted(source(value)))].primitive() == Primitive::Iota;
  }

  // `may_be_nan` is the array whose NaNs count as extremes too.
  std::optional<Search> match_equal(ValueId test, ValueId may_be_nan, int axis) const {
    for (std::size_t side = 0; side < 2 && is(test, Equal); ++side) {
      const ValueId values = program_[test].operands[side];
      const ValueId repeated = program_[test].operands[1 - side];
      const auto& [operation, type, operands] = program_[source(repeated)];
      if (operation.primitive != Primitive::Reduce || operands[0] != values ||
          operation.axes() != Dims{axis} ||
          (operation.combine != Combine::Minimum && operation.combine != Combine::Maximum) ||
          (may_be_nan != values && (may_be_nan != kNoValue || is_float(type.dtype)))) {
        continue;
      }
      Shape kept = program_.type(values).shape;
      kept[axis] = 1;
      if (source_shape(repeated, kept.size()) == kept)
        return Search{values, operation.combine, axis};
    }
    return std::nullopt;
  }

  const ProgramBuilder& program_;
};

NodePtr apply(ScalarOp op, const NodePtr& x, const NodePtr& y) { return elementwise(op, {x, y}); }
NodePtr number(std::int64_t value) { return constant(DType::Int64, value); }

// An Int64 of 33 bits that is greatest for the extreme. Both zeros have one key, and NaN wins.
NodePtr key_of(const NodePtr& x, Combine extreme) {
  const auto oriented = [&](const NodePtr& key) {
    return convert(extreme == Combine::Maximum ? key : elementwise(Not, {key}), DType::Int64);
  };
  if (!is_float(x->dtype())) return oriented(convert(x, DType::Int64));
  const auto word = [](std::int32_t value) { return constant(DType::Int32, value); };
  const NodePtr bits = bitcast(x, DType::Int32);
  const NodePtr size = apply(And, bits, word(std::numeric_limits<std::int32_t>::max()));
  const NodePtr key =
      elementwise(Select, {apply(Less, bits, word(0)), elementwise(Negate, {size}), size});
  return elementwise(Select, {apply(NotEqual, x, x), number(kLastPosition), oriented(key)});
}

// The key and the position share a word, whose maximum has the answer.
NodePtr search_by_keys(const NodePtr& x, Combine extreme, int axis) {
  const NodePtr words =
      apply(Or, apply(ShiftLeft, key_of(x, extreme), number(kPositionBits)),
            apply(Subtract, number(kLastPosition), positions_along(x->shape(), axis)));
  return apply(Subtract, number(kLastPosition),
               apply(And, reduce(Combine::Maximum, words, {axis}), number(kLastPosition)));
}

// Elements of 64 bits leave no room for a position. The pass finds the extreme of each chunk, and
// only the first chunk that has the whole line's is searched.
NodePtr search_by_chunks(const NodePtr& x, Combine extreme, int axis) {
  const Shape& shape = x->shape();
  const std::int64_t length = shape[axis];
  const std::int64_t chunk = std::int64_t{1}
                             << (std::bit_width(static_cast<std::uint64_t>(length)) / 2);
  const std::int64_t chunks = length / chunk;
  const auto with_length = [&](std::int64_t other) {
    Shape changed = shape;
    changed[axis] = other;
    return changed;
  };
  const auto part = [&](std::int64_t first, std::int64_t count) {
    Dims starts(shape.size(), 0);
    starts[axis] = first;
    return slice(x, starts, Dims(shape.size(), 1), with_length(count));
  };
  const auto repeated = [&](const NodePtr& each, std::int64_t times) {
    return broadcast(reshape(each, with_length(1)), with_length(times));
  };
  Shape divided = with_length(chunks);
  divided.insert(divided.begin() + axis + 1, chunk);
  const NodePtr extremes = reduce(extreme, reshape(part(0, chunks * chunk), divided), {axis + 1});
  NodePtr best = reduce(extreme, extremes, {axis});
  if (length % chunk != 0)
    best = apply(scalar_op(extreme), best,
                 reduce(extreme, part(chunks * chunk, length % chunk), {axis}));

  // The count, if no element is the best.
  const auto first_best = [&](const NodePtr& values) {
    const std::int64_t count = values->shape()[axis];
    const NodePtr is_best =
        apply(Or, apply(Equal, values, repeated(best, count)), apply(NotEqual, values, values));
    return reduce(
        Combine::Minimum,
        elementwise(Select, {is_best, positions_along(values->shape(), axis), number(count)}),
        {axis});
  };
  const NodePtr start = apply(Multiply, first_best(extremes), number(chunk));
  Nodes indices;
  for (int each = 0; each < x->type.rank(); ++each)
    indices.push_back(positions_along(with_length(chunk), each));
  indices[axis] = apply(Add, indices[axis], repeated(start, chunk));
  return apply(Add, start, first_best(gather(x, indices)));
}

}  // namespace

ProgramPtr find_extremes_in_one_pass(const ProgramPtr& program, const Target& target) {
  if (!target.gpu) return program;
  const auto rule = [](ProgramBuilder& builder, const Instruction& instruction,
                       ValueId) -> std::optional<ValueIds> {
    const std::optional<Search> search = Matcher(builder).match(instruction);
    if (!search) return std::nullopt;
    const auto [values, extreme, axis] = *search;
    const Type type = builder.type(values);
    const std::int64_t length = type.shape[axis];
    const bool has_keys = item_size(type.dtype) < 8 && length <= kLastPosition;
    const std::int64_t shortest = has_keys                  ? kShortestSearch
                                  : axis + 1 == type.rank() ? kShortestChunkedRow
                                                            : kShortestChunkedColumn;
    if (length < shortest || type.size() == 0) return std::nullopt;
    Trace trace;
    const NodePtr first = convert(
        (has_keys ? search_by_keys : search_by_chunks)(trace.parameter(type), extreme, axis),
        instruction.type.dtype);
    return builder.inline_program(*trace.close({&first, 1}).program, ValueIds{values});
  };
  return rewrite_nested(program, rule);
}

}  // namespace frit::compiler
