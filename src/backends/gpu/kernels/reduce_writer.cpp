// The order of graph/reduction_order.h is one perfect binary tree. Its leaves are the partials,
// block after block and within a block in the order of their indices' reversed bits, padded with
// identities. So a thread joins any aligned branch of it with one register for each level, and the
// threads' branches fold together through shared memory, or by shuffles within a warp.

#include "backends/gpu/kernels/reduce_writer.h"

#include <algorithm>
#include <bit>

#include "backends/gpu/kernels/spread.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"

namespace frit::gpu {
namespace {

using graph::kBlockLength;
using graph::kPartialCount;
using Values = std::vector<Value>;

// A stage of the fold across threads joins this many entries, and the last up to twice as many.
constexpr int kFoldRadix = 8;
// Unrolled loops keep several loads in flight, up to this cost.
constexpr double kUnrolledCost = 512;
constexpr int kUnrolling = 8;

// The powers of two from `lowest` on that are below `end`.
Dims rising_bits(std::int64_t lowest, std::int64_t end) {
  Dims bits;
  for (std::int64_t bit = lowest; bit < end; bit *= 2) bits.push_back(bit);
  return bits;
}

Dims falling_bits(std::int64_t end) {
  Dims bits = rising_bits(1, end);
  std::ranges::reverse(bits);
  return bits;
}

// The number whose binary digits are these bits of `index`, the highest first.
std::string gathered(std::string_view index, const Dims& bits) {
  if (bits == falling_bits(std::int64_t{1} << bits.size()))
    return bits.empty() ? "0" : std::string(index);
  std::vector<std::string> digits;
  for (const std::int64_t bit : bits) {
    digits.push_back(
        concat('(', index, " & ", bit, " ? ", 1 << (bits.size() - 1 - digits.size()), " : 0)"));
  }
  return concat('(', join(digits, " | "), ')');
}

class ReduceWriter {
 public:
  ReduceWriter(ElementWriter& elements, Id id)
      : elements_(elements),
        kernel_(elements.kernel()),
        code_(kernel_.code()),
        nest_(elements.nest()),
        id_(id),
        span_(span_of(nest_, id)),
        dtype_(index_dtype(std::max(nest_.reduced_length(id), span_))),
        threads_(elements.is_whole_team()
                     ? std::min<std::int64_t>(elements.team().size, useful_threads(nest_, id))
                     : 1),
        member_(threads_ > 1 ? elements.team().member : "0") {}

  Values write() {
    find_bounds();
    if (!keeps_order(nest_, id_) || kernel_.module().fast_math()) return in_any_order();
    return nest_[id_].joins_chunks ? as_tree_of_chunks() : in_blocks();
  }

 private:
  Value number(std::int64_t value) const {
    return kernel_.arithmetic().constant(dtype_, encode(dtype_, value));
  }
  Value at_most_end(const std::string& position) {
    const Value wanted = code_.define(dtype_, position);
    return code_.define(dtype_, wanted, " < ", end_, " ? ", wanted, " : ", end_);
  }

  // The length of a row is in the positions anyway, so a parameter would gain nothing there.
  void find_bounds() {
    const loops::Statement& reduce = nest_[id_];
    const std::int64_t length = nest_.reduced_length(id_);
    const bool is_row = reduce.operands.empty() && !reduce.joins_chunks && !maps_of(nest_).empty();
    first_ = number(0);
    end_ = is_row ? number(length) : kernel_.count(length, dtype_);
    if (reduce.operands.empty()) return;
    first_ = cast(elements_.index(reduce.operands[0]), dtype_);
    end_ = at_most_end(concat(first_, " + ", number(span_)));
  }

  Values identities(std::string_view stem) {
    Values variables;
    for (const Id yield : nest_.body(id_).yields) {
      const graph::Combine combine = nest_[id_].combines[variables.size()];
      variables.push_back(
          code_.variable(stem, kernel_.arithmetic().identity(combine, nest_[yield].dtype)));
    }
    return variables;
  }

  Value combine(std::size_t result, const Value& left, const Value& right) {
    return kernel_.arithmetic().combine(nest_[id_].combines[result], left, right);
  }
  void assign(const Values& targets, const Values& values) {
    for (std::size_t i = 0; i < targets.size(); ++i) code_.assign(targets[i], values[i]);
  }

  void add_element(const Values& totals, const Value& position) {
    const loops::Block& body = nest_.body(id_);
    elements_.set_variables(body.variables, position);
    elements_.write_block_apart(body);
    for (std::size_t i = 0; i < totals.size(); ++i)
      code_.assign(totals[i], combine(i, totals[i], elements_.value(body.yields[i])));
  }

  bool can_unroll(std::int64_t times) const {
    return static_cast<double>(times) * cost_of(nest_, nest_.body(id_)) <= kUnrolledCost;
  }

  // Joins every `step`th element from `begin` on, of which there are at most `most`, in turn.
  Values add_in_turn(const std::string& begin, const Value& end, std::int64_t step,
                     std::int64_t most) {
    Values totals = identities("partial");
    const Value start = code_.define(dtype_, begin);
    if (most == 1 || (end.bits && most <= kPartialCount && can_unroll(most))) {
      kernel_.unroll();
      code_.count(dtype_, "0", concat(most), "1", [&](const Value& row) {
        const Value position = code_.define(dtype_, start, " + ", row, " * ", step);
        code_.when(concat(position, " < ", end), [&] { add_element(totals, position); });
      });
      return totals;
    }
    kernel_.unroll(can_unroll(kUnrolling) ? kUnrolling : 1);
    code_.count(dtype_, start.text, end.text, concat(step),
                [&](const Value& position) { add_element(totals, position); });
    return totals;
  }

  // Joins `count` leaves, a power of two, as a tree of neighbours. Each level holds the branch
  // that is waiting for its right neighbour.
  Values join_leaves(std::int64_t count, bool unrolls, FunctionRef<Values(const Value&)> leaf) {
    if (count == 1) return leaf(number(0));
    Values totals = identities("branch");
    std::vector<Values> levels(std::countr_zero(static_cast<std::uint64_t>(count)));
    for (Values& level : levels) level = identities("waiting");
    kernel_.unroll(unrolls ? std::nullopt : std::optional(1));
    code_.count(dtype_, "0", number(count).text, "1", [&](const Value& index) {
      assign(totals, leaf(index));
      carry_up(totals, levels, index, 0);
    });
    return totals;
  }

  void carry_up(const Values& totals, const std::vector<Values>& levels, const Value& index,
                std::size_t level) {
    if (level == levels.size()) return;
    code_.when(concat(index, " & ", number(std::int64_t{1} << level)), [&] {
      for (std::size_t i = 0; i < totals.size(); ++i)
        code_.assign(totals[i], combine(i, levels[level][i], totals[i]));
      carry_up(totals, levels, index, level + 1);
    });
    code_.block("else", [&] { assign(levels[level], totals); });
  }

  // Joins the threads' shares, by halves of their slots. `bits` has the bits of a member's index,
  // from the one that is highest in its slot to the one that is lowest.
  Values across_threads(const Dims& bits, FunctionRef<Values()> share) {
    if (threads_ == 1) return share();
    const Team& team = elements_.team();
    const std::string takes_part = threads_ < team.size ? concat(member_, " < ", threads_) : "";
    Values totals = identities("share");
    code_.when(both(takes_part, team.is_active), [&] { assign(totals, share()); });
    if (totals.empty()) return totals;
    if (kernel_.module().is_cuda() && team.size <= kWarpThreads && team.slot_stride == 1) {
      shuffle(totals, bits);
      return totals;
    }
    const Value own_slot = code_.define(DType::Int32, gathered(member_, bits));
    for (std::size_t first = 0; first < totals.size(); first += kResultsPerFold) {
      const std::size_t count = std::min(kResultsPerFold, totals.size() - first);
      fold(totals, first, count, own_slot, takes_part);
    }
    return totals;
  }

  // Partners join the same two branches, in either order, and so get the same bits.
  void shuffle(const Values& totals, const Dims& bits) {
    const int team = elements_.team().size;
    const std::string lanes =
        concat((Bits{1} << std::min(kernel_.threads(), kWarpThreads)) - 1, 'u');
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const Value& total = totals[i];
      for (const std::int64_t bit : bits) {
        const Value other =
            code_.define(total.dtype, "__shfl_xor_sync(", lanes, ", ", total, ", ", bit, ')');
        code_.assign(total, combine(i, total, other));
      }
      // Members that took no part have nothing yet. The rest may have different NaNs.
      if (threads_ < team || is_float(total.dtype))
        code_.line(total, " = __shfl_sync(", lanes, ", ", total, ", 0, ", team, ");");
    }
  }

  // Only the odd rows are read after the last barrier, and they are written only after the first,
  // so the next fold can follow at once.
  void fold(const Values& totals, std::size_t first, std::size_t count, const Value& own_slot,
            const std::string& takes_part) {
    const Team& team = elements_.team();
    const auto is_last = [](std::int64_t entries) { return entries <= 2 * kFoldRadix; };
    const auto row = [&](std::size_t i, std::int64_t entries) {
      return kernel_.fold_row(static_cast<int>(2 * i) + (is_last(entries) ? 1 : 0));
    };
    const auto entry = [&](const std::string& slot) {
      return concat(team.first_slot, " + (", slot, ") * ", team.slot_stride);
    };
    const auto join_entries = [&](std::size_t i, std::int64_t entries, const std::string& start,
                                  std::int64_t step) {
      Values parts;
      for (std::int64_t at = 0; at < entries; at += step) {
        parts.push_back(
            kernel_.load(row(i, entries), totals[first + i].dtype, entry(concat(start, at))));
      }
      for (std::size_t half = parts.size() / 2; half > 0; half /= 2) {
        for (std::size_t k = 0; k < half; ++k)
          parts[k] = combine(first + i, parts[k], parts[k + half]);
      }
      return parts[0];
    };

    std::int64_t entries = threads_;
    if (is_last(entries)) kernel_.barrier(Space::Shared);
    code_.when(takes_part, [&] {
      for (std::size_t i = 0; i < count; ++i)
        kernel_.store(row(i, entries), entry(own_slot.text), totals[first + i]);
    });
    kernel_.barrier(Space::Shared);
    for (; !is_last(entries); entries /= kFoldRadix) {
      const std::int64_t left = entries / kFoldRadix;
      code_.when(concat(member_, " < ", left), [&] {
        for (std::size_t i = 0; i < count; ++i)
          kernel_.store(row(i, left), entry(member_),
                        join_entries(i, entries, member_ + " + ", left));
      });
      kernel_.barrier(Space::Shared);
    }
    for (std::size_t i = 0; i < count; ++i)
      code_.assign(totals[first + i], join_entries(i, entries, "", 1));
  }

  // A bound that changes only at powers of two leaves the source the same for most lengths.
  std::int64_t padded_span() const { return end_.bits ? span_ : power_of_two_above(span_); }

  Values in_any_order() {
    return across_threads(falling_bits(threads_), [&] {
      return add_in_turn(concat(first_, " + ", member_), end_, threads_,
                         divide_rounding_up(padded_span(), threads_));
    });
  }

  Values as_tree_of_chunks() {
    const std::int64_t leaves = power_of_two_above(span_) / threads_;
    return across_threads(rising_bits(1, threads_), [&] {
      return join_leaves(leaves, leaves <= 2 * kUnrolling, [&](const Value& leaf) {
        return add_in_turn(concat(member_, " * ", number(leaves), " + ", leaf), end_, 1, 1);
      });
    });
  }

  // The threads first share out a block's partials, and then take several blocks in each round.
  Values in_blocks() {
    const std::int64_t partials = std::min(power_of_two_above(span_), kPartialCount);
    const std::int64_t blocks = power_of_two_above(divide_rounding_up(span_, kBlockLength));
    const std::int64_t per_block = std::min(threads_, partials);
    const std::int64_t per_round = threads_ / per_block;
    const std::int64_t leaves = partials / per_block;
    const std::int64_t rows =
        divide_rounding_up(std::min(padded_span(), kBlockLength), kPartialCount);
    const Value column = code_.define(DType::Int32, member_, " & ", per_block - 1);
    const Value own_block = code_.define(DType::Int32, member_, " / ", per_block);
    const Dims bits = concatenated(falling_bits(per_block), rising_bits(per_block, threads_));
    const bool unrolls = leaves * rows <= 2 * kUnrolling && can_unroll(leaves * rows);

    return join_leaves(blocks / per_round, false, [&](const Value& round) {
      return across_threads(bits, [&] {
        const Value start = blocks == 1
                                ? first_
                                : code_.define(dtype_, first_, " + (", round, " * ", per_round,
                                               " + ", own_block, ") * ", kBlockLength);
        const Value end = blocks == 1 ? end_ : at_most_end(concat(start, " + ", kBlockLength));
        return join_leaves(leaves, unrolls, [&](const Value& leaf) {
          return add_in_turn(concat(start, " + ", column, " + ", per_block, " * ",
                                    gathered(leaf.text, rising_bits(1, leaves))),
                             end, kPartialCount, rows);
        });
      });
    });
  }

  ElementWriter& elements_;
  KernelWriter& kernel_;
  Code& code_;
  const Nest& nest_;
  Id id_;
  std::int64_t span_;
  DType dtype_;
  /// The members of the team that take part.
  std::int64_t threads_;
  std::string member_;
  Value first_;
  Value end_;
};

}  // namespace

std::vector<Value> write_reduce(ElementWriter& elements, Id reduce) {
  return ReduceWriter(elements, reduce).write();
}

}  // namespace frit::gpu
