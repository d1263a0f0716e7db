#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "graph/operation.h"

/// The loop IR: structured SSA over single elements. It describes both a kernel and the loops and
/// branches around a plan's kernels. Lowering says what each element is, and the schedule passes
/// say in which order and in which lanes they are computed.
namespace frit::loops {

/// The position of a statement in its nest, and so the name of its value.
using Id = std::int32_t;
using Ids = SmallVector<Id, 4>;
using BlockId = std::int32_t;
using BufferId = std::int32_t;
inline constexpr Id kNoId = -1;

/// Inclusive bounds of an Int64 value.
struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  bool is_within(std::int64_t least, std::int64_t most) const {
    return low >= least && high <= most;
  }
};

/// Each comment gives the operands, then the meaning.
enum class Kind : std::uint8_t {
  /// () `bits`.
  Constant,
  /// () Set by the Map, Reduce or Loop that owns the block.
  Variable,
  /// (terms...) `number` + the sum of `coefficients` times the Int64 terms. It cannot overflow.
  Affine,
  /// (x) x / `number` and x % `number`, for an Int64 x that is not negative.
  Quotient,
  Remainder,
  /// (operands...) `scalar`.
  Scalar,
  /// (position) An element of `buffer`. The position is in range.
  Load,
  /// (position, value[, condition]) Brings the value into `buffer` by `combines[0]`.
  Store,
  /// () Runs `body` for each value in the range of its one variable, from 0. The runs are
  /// independent, unless the nest `is_ordered`. Between kernels, `number` of them happen at once.
  Map,
  /// ([first]) Joins the yields of `body` by `combines`, over its variables' ranges, in the order
  /// of reduction_order.h. With `first`, only over the `number` elements from that one on.
  Reduce,
  /// (lower, upper, initial carries...) Runs `body`, whose variables are the counter and the
  /// carries, and whose yields are the next carries. If `number` is 1, it also ends when the first
  /// carry is false. Where that differs between elements, further steps change no result, so
  /// lanes may run on until all of them have finished.
  Loop,
  /// (condition, otherwise...) Runs `body` if the Bool holds. The results are then its yields, and
  /// else the other operands.
  If,
  /// (x) Result `number` of a Reduce, a Loop or an If.
  Result,

  // The rest stand between a plan's kernels (see plan.h), and Alloc also inside a GPU's kernel.

  /// () Runs `body` as one launch, which uses no value from outside.
  Launch,
  /// () Runs the plan's kernel `number`.
  Kernel,
  /// () Makes the plan's library call `number`.
  Call,
  /// () Exchanges the contents of `buffer` and `other_buffer`. Large ones exchange their addresses.
  Swap,
  /// () Gives each run of the Map around it a `buffer` of its own, which starts with nothing in it.
  Alloc,
};

constexpr bool has_body(Kind kind) {
  return (kind >= Kind::Map && kind <= Kind::If) || kind == Kind::Launch;
}
/// Whether the statement only computes a value.
constexpr bool is_value(Kind kind) { return kind <= Kind::Load || kind == Kind::Result; }

/// The elements of a Reduce that is this short are kept, and then folded in registers.
inline constexpr std::int64_t kShortReduction = 8;

struct Statement {
  Kind kind = Kind::Constant;
  DType dtype = DType::Int64;
  graph::ScalarOp scalar = graph::ScalarOp::Convert;
  /// For a Reduce: its elements are the results of chunks, and join as a tree of neighbours.
  bool joins_chunks = false;
  /// For a Map or a Reduce: how many values of its last variable run side by side in vector lanes,
  /// with all that is inside it. That is often several registers' worth. It is a power of two
  /// unless the lanes run loops alone.
  int lanes = 1;
  Bits bits = 0;
  std::int64_t number = 0;
  /// For a Map, a Reduce or a Loop: after how many runs of its body it asks whether the program has
  /// been interrupted, or 0 if it never does.
  std::int64_t poll_interval = 0;
  BufferId buffer = -1;
  BufferId other_buffer = -1;
  BlockId body = -1;
  Ids operands;
  Dims coefficients;
  SmallVector<graph::Combine, 4> combines;
  Range range;
};

/// A statement may use what comes before it in its block, and in the blocks around that one.
struct Block {
  Ids variables;
  std::vector<Id> statements;
  Ids yields;
};

/// Nested loops that make one pass over memory. A position that is both loaded and stored is
/// loaded first, and by the run that stores it.
struct Nest {
  std::vector<Statement> statements;
  /// The first is the outermost.
  std::vector<Block> blocks;
  /// Whether stores may meet at one position, and so must happen in order.
  bool is_ordered = false;
  /// Whether it covers another piece of the domain of the nest before, and so may run beside it.
  bool is_further_piece = false;

  const Statement& operator[](Id id) const { return statements[id]; }
  const Block& body(Id id) const { return blocks[statements[id].body]; }
  /// How many values a variable of a Map or a Reduce takes.
  std::int64_t extent(Id variable) const { return statements[variable].range.high + 1; }
  /// The elements of a whole Reduce.
  std::int64_t reduced_length(Id reduce) const;
  /// How often one run of a statement runs its body; a guess for a loop with open bounds.
  double trips(Id id) const;
};

/// A statement's rough cost in machine instructions, without its body.
int own_cost(const Statement& statement);

/// Scalar operations in one run of the nest.
double estimate_work(const Nest& nest);

/// `titles` has the text of the statements that refer to a plan. It may run over several lines.
std::string to_string(const Nest& nest, const std::map<Id, std::string>& titles = {});

}  // namespace frit::loops
