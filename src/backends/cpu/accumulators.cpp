#include "backends/cpu/accumulators.h"

#include <array>
#include <bit>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/lane_memory.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"

namespace frit::cpu {
namespace {

using graph::kBlockLength;
using graph::kPartialCount;

// A reduction's operation, bound to a function.
class Joiner {
 public:
  Joiner(FunctionWriter& function, const ReduceLayout& layout)
      : function_(function), layout_(layout) {}

  Bits identity_bits() const { return graph::identity(layout_.combine, layout_.dtype); }
  Value identity(int width) const {
    return function_.constant(layout_.dtype, identity_bits(), width);
  }
  Value operator()(const Value& left, const Value& right) const {
    return write_scalar_op(function_, scalar_op(layout_.combine), left, right);
  }

  // The elements that have just arrived, with the identity in the lanes that have none.
  Value arriving(const Value& elements, int count) const {
    if (layout_.step == 1) return function_.splat(elements, layout_.width);
    return padded(function_, elements, count, layout_.step, identity_bits());
  }

  Value fold_lanes(Value vector) const {
    for (int half = vector.width / 2; half > 0; half /= 2) {
      const Value low = function_.shuffle(vector, vector, half, [](int i) { return i; });
      vector =
          (*this)(low, function_.shuffle(vector, vector, half, [&](int i) { return half + i; }));
    }
    return vector;
  }

 private:
  FunctionWriter& function_;
  ReduceLayout layout_;
};

// Joins the results of blocks as a binary counter carries: level k holds 2^k blocks, joined.
class BlockTree {
 public:
  BlockTree(FunctionWriter& function, const ReduceLayout& layout,
            std::int64_t block_length = kBlockLength)
      : function_(function),
        join_(function, layout),
        layout_(layout),
        levels_(static_cast<int>(std::bit_width(
            static_cast<std::uint64_t>(divide_rounding_up(layout.length, block_length))))),
        stack_(function.allocate(layout.dtype, std::int64_t{levels_} * layout.width)),
        blocks_(function.slot(number(0))) {}

  void push(const Value& block) {
    if (levels_ == 1) {
      function_.store(stack_, block);
      return;
    }
    const Slot carried = function_.slot(block);
    const Slot level = function_.slot(number(0));
    function_.repeat_while([&] { return is_filled(function_.get(level)); },
                           [&] {
                             const Value now = function_.get(level);
                             absorb(now, carried);
                             function_.set(level, function_.binary("add", now, number(1)));
                           });
    function_.store(address(function_.get(level)), function_.get(carried));
    function_.set(blocks_, function_.binary("add", function_.get(blocks_), number(1)));
  }

  Value finish() {
    if (levels_ == 1) return function_.load(stack_, layout_.dtype, layout_.width);
    const Slot result = function_.slot(join_.identity(layout_.width));
    function_.count(number(0), number(levels_), 1, [&](const Value& level) {
      function_.when(is_filled(level), [&] { absorb(level, result); });
    });
    return function_.get(result);
  }

 private:
  Value is_filled(const Value& level) {
    return function_.cast("trunc", function_.binary("lshr", function_.get(blocks_), level),
                          DType::Bool);
  }

  std::string address(const Value& level) {
    return function_.element_address(stack_, layout_.dtype,
                                     function_.binary("mul", level, number(layout_.width)));
  }

  void absorb(const Value& level, const Slot& later) {
    const Value earlier = function_.load(address(level), layout_.dtype, layout_.width);
    function_.set(later, join_(earlier, function_.get(later)));
  }

  FunctionWriter& function_;
  Joiner join_;
  ReduceLayout layout_;
  int levels_;
  std::string stack_;
  Slot blocks_;
};

class AnyOrder final : public Accumulator {
 public:
  AnyOrder(FunctionWriter& function, const ReduceLayout& layout)
      : function_(function),
        join_(function, layout),
        folds_lanes_(layout.step > 1),
        total_(function.slot(join_.identity(layout.step * layout.width))) {}

  void add(const Value& elements, const Value& /*first*/, int count) override {
    function_.set(total_, join_(function_.get(total_), join_.arriving(elements, count)));
  }

  Value finish() override {
    const Value total = function_.get(total_);
    return folds_lanes_ ? join_.fold_lanes(total) : total;
  }

 private:
  FunctionWriter& function_;
  Joiner join_;
  bool folds_lanes_;
  Slot total_;
};

class AsTree final : public Accumulator {
 public:
  AsTree(FunctionWriter& function, const ReduceLayout& layout)
      : join_(function, layout), tree_(function, layout, 1) {}

  void add(const Value& elements, const Value& /*first*/, int count) override {
    tree_.push(join_.arriving(elements, count));
  }

  Value finish() override { return tree_.finish(); }

 private:
  Joiner join_;
  BlockTree tree_;
};

// Each partial gets one element, so none has to be cleared or added to.
class FewElements final : public Accumulator {
 public:
  FewElements(FunctionWriter& function, const ReduceLayout& layout)
      : function_(function),
        join_(function, layout),
        layout_(layout),
        elements_(function.allocate(layout.dtype, layout.length * layout.width)) {}

  void add(const Value& elements, const Value& first, int count) override {
    function_.store(address(first), join_.arriving(elements, count));
  }

  Value finish() override { return join_(join_.identity(layout_.width), fold(0, 1)); }

 private:
  std::string address(const Value& element) {
    return function_.element_address(elements_, layout_.dtype,
                                     function_.binary("mul", element, number(layout_.width)));
  }

  Value fold(std::int64_t first, std::int64_t step) {
    if (first + step >= layout_.length)
      return function_.load(address(number(first)), layout_.dtype, layout_.width);
    const Value even = fold(first, 2 * step);
    return join_(even, fold(first + step, 2 * step));
  }

  FunctionWriter& function_;
  Joiner join_;
  ReduceLayout layout_;
  std::string elements_;
};

// The partials lie in one array: side by side in lanes, or each a vector of its own.
class InPartials final : public Accumulator {
 public:
  InPartials(FunctionWriter& function, const ReduceLayout& layout)
      : function_(function),
        join_(function, layout),
        layout_(layout),
        count_(std::max(static_cast<int>(std::bit_ceil(
                            static_cast<std::uint64_t>(std::min(layout.length, kPartialCount)))),
                        layout.step)),
        partials_(function.allocate(layout.dtype, std::int64_t{count_} * layout.width)),
        tree_(function, layout) {}

  void begin_block() override {
    if (layout_.width == 1) {
      function_.store(partials_, join_.identity(count_));
      return;
    }
    function_.count(number(0), number(count_), 1, [&](const Value& partial) {
      function_.store(address(partial), join_.identity(layout_.width));
    });
  }

  void add(const Value& elements, const Value& first, int count) override {
    // A fixed address lets partials that fit in one vector stay in registers.
    const std::string place = layout_.step == count_
                                  ? partials_
                                  : address(function_.binary("and", first, number(count_ - 1)));
    const Value arriving = join_.arriving(elements, count);
    function_.store(place, join_(function_.load(place, layout_.dtype, arriving.width), arriving));
  }

  void end_block() override {
    if (layout_.width == 1) {
      tree_.push(join_.fold_lanes(function_.load(partials_, layout_.dtype, count_)));
      return;
    }
    const auto partial = [&](const Value& which) {
      return function_.load(address(which), layout_.dtype, layout_.width);
    };
    function_.count(number(1), number(std::bit_width(static_cast<unsigned>(count_))), 1,
                    [&](const Value& round) {
                      const Value half = function_.binary("lshr", number(count_), round);
                      function_.count(number(0), half, 1, [&](const Value& low) {
                        const Value first = partial(low);
                        const Value sum = join_(first, partial(function_.binary("add", low, half)));
                        function_.store(address(low), sum);
                      });
                    });
    tree_.push(partial(number(0)));
  }

  Value finish() override { return tree_.finish(); }

 private:
  std::string address(const Value& partial) {
    return function_.element_address(partials_, layout_.dtype,
                                     function_.binary("mul", partial, number(layout_.width)));
  }

  FunctionWriter& function_;
  Joiner join_;
  ReduceLayout layout_;
  int count_;
  std::string partials_;
  BlockTree tree_;
};

class InStream final : public Accumulator {
 public:
  InStream(FunctionWriter& function, const ReduceLayout& layout, const Value& skipped,
           const Value& wanted)
      : function_(function),
        join_(function, layout),
        layout_(layout),
        // A vector may hang over either end of the block.
        block_(function.element_address(
            function.allocate(layout.dtype, kBlockLength + (2 * kPartialCount)), layout.dtype,
            number(kPartialCount))),
        filled_(function.slot(function.binary("sub", number(0), skipped))),
        wanted_(function.slot(wanted)),
        tree_(function, layout) {}

  void add(const Value& elements, const Value& /*first*/, int count) override {
    const Value before = function_.get(filled_);
    function_.store(at(before), join_.arriving(elements, count));
    const Value after = function_.binary("add", before, number(count));
    function_.set(filled_, after);
    const auto start_next_block = [&] {
      flush();
      function_.store(block_,
                      function_.load(at(number(kBlockLength)), layout_.dtype, layout_.step));
      function_.set(filled_, function_.binary("sub", after, number(kBlockLength)));
    };
    function_.when(function_.binary("icmp sge", after, number(kBlockLength)), start_next_block,
                   true);
  }

  Value finish() override {
    function_.when(function_.binary("icmp sgt", function_.get(wanted_), number(0)),
                   [&] { flush(); });
    return tree_.finish();
  }

 private:
  std::string at(const Value& position) {
    return function_.element_address(block_, layout_.dtype, position);
  }

  void flush() {
    const Value wanted = function_.get(wanted_);
    const std::string type = value_type(layout_.dtype);
    const std::string name =
        concat("@frit_", info(scalar_op(layout_.combine)).name, "_block_", layout_.dtype);
    const std::array<std::pair<std::string, std::string>, 2> arguments = {
        {{type + '*', block_}, {"i64", function_.minimum(wanted, number(kBlockLength)).name}}};
    tree_.push({function_.call(type, name, arguments), layout_.dtype});
    function_.set(wanted_, function_.binary("sub", wanted, number(kBlockLength)));
  }

  FunctionWriter& function_;
  Joiner join_;
  ReduceLayout layout_;
  std::string block_;
  Slot filled_;
  Slot wanted_;
  BlockTree tree_;
};

}  // namespace

std::unique_ptr<Accumulator> any_order(FunctionWriter& function, const ReduceLayout& layout) {
  return std::make_unique<AnyOrder>(function, layout);
}

std::unique_ptr<Accumulator> in_partials(FunctionWriter& function, const ReduceLayout& layout) {
  if (layout.step == 1 && layout.length <= loops::kShortReduction)
    return std::make_unique<FewElements>(function, layout);
  return std::make_unique<InPartials>(function, layout);
}

std::unique_ptr<Accumulator> as_tree(FunctionWriter& function, const ReduceLayout& layout) {
  return std::make_unique<AsTree>(function, layout);
}

std::unique_ptr<Accumulator> in_stream(FunctionWriter& function, const ReduceLayout& layout,
                                       const Value& skipped, const Value& wanted) {
  return std::make_unique<InStream>(function, layout, skipped, wanted);
}

}  // namespace frit::cpu
