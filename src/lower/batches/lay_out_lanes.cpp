#include "lower/batches/lay_out_lanes.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "lower/batches/loop_costs.h"
#include "lower/batches/masks.h"
#include "lower/fuse/fuse.h"
#include "lower/fuse/recompute_cost.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Kind = Need::Kind;

constexpr double kAll = std::numeric_limits<double>::infinity();
// What all lanes share is computed by the scalar unit, once for several vectors.
constexpr double kSharedShare = 0.25;
// Stands for an axis that has been lost track of.
constexpr FlatAxis kAnyAxis{0, 0};

// How many elements of a value one lane's step has code for, and how many it computes.
struct Demand {
  double written = 0;
  double computed = 0;
};

// The body of a loop, as one lane runs it. There is an entry of `needs` for each axis of the lanes.
class LaneBody {
 public:
  LaneBody(const Operation& loop, const Shape& lanes, std::vector<const BodyNeeds*> needs,
           LaneCandidate& candidate)
      : body_(loop.body()),
        needs_(std::move(needs)),
        candidate_(candidate),
        layout_{.shape = lanes},
        demands_(body_.size()) {}

  LaneLayout run() {
    for (const BodyNeeds* needs : needs_) {
      if (needs->mask) layout_.mask = needs->mask;
    }
    find_fixed_values();
    add_carries();
    for (ValueId value = body_.size(); value-- > 0 && candidate_.verdict.obstacle.empty();) {
      if (demands_[value].written > 0) add(value);
    }
    const Dims in_order = row_major_strides(layout_.shape);
    layout_.is_aligned.assign(kFirstCarryOperand, layout_.lanes() == 1);
    for (const ValueId input : std::span(body_.inputs).subspan(kFirstCarryInput))
      layout_.is_aligned.push_back(own_size(input) == 1 && strides(input) == in_order);
    return std::move(layout_);
  }

 private:
  void rule_out(const char* obstacle) const {
    if (candidate_.verdict.obstacle.empty()) candidate_.verdict.obstacle = obstacle;
  }

  Dims strides(ValueId value) const {
    Dims found;
    for (const BodyNeeds* needs : needs_) found.push_back(needs->values[value].stride);
    return found;
  }

  bool has_need(ValueId value, Kind kind) const {
    return std::ranges::any_of(needs_,
                               [&](auto* each) { return each->values[value].kind == kind; });
  }

  double own_size(ValueId value) const {
    const bool is_call = body_[value].primitive() == Primitive::Library;
    std::int64_t size =
        is_call ? element_count(batch_shape(body_, value)) : body_.type(value).size();
    for (std::size_t axis = 0; axis < needs_.size(); ++axis) {
      if (needs_[axis]->values[value].kind == Kind::Own) size /= layout_.shape[axis];
    }
    return static_cast<double>(size);
  }

  // Users mostly read the same elements, so the greatest demand stands for all.
  void demand(ValueId value, const Demand& asked) {
    const double size = own_size(value);
    Demand& known = demands_[value];
    known.written = std::max(known.written, std::min(asked.written, size));
    known.computed = std::max(known.computed, std::min(asked.computed, size));
  }

  // A value that is needed whole but read along the lanes is read at a position that varies.
  void demand_as(ValueId value, std::span<const Need> asked, Demand amount, Demand if_in_part) {
    for (std::size_t axis = 0; axis < asked.size(); ++axis) {
      if (asked[axis].kind != Kind::Own || needs_[axis]->values[value] == asked[axis]) continue;
      if (!can_vary(value, {layout_.shape[axis], asked[axis].stride}))
        rule_out("an element of its state depends on other elements");
      amount = if_in_part;
    }
    demand(value, amount);
  }

  void find_fixed_values() {
    for (ValueId value = 0; value < body_.size(); ++value) {
      const auto& [operation, type, operands] = body_[value];
      const bool varies = operation.primitive == Primitive::Input ||
                          (operation.primitive == Primitive::Iota && has_need(value, Kind::Own));
      is_fixed_.push_back(!varies && std::ranges::all_of(operands, [&](ValueId operand) {
        return is_fixed_[operand];
      }));
    }
  }

  void add_carries() {
    const std::vector<const Instruction*> writes = find_row_writes(body_);
    for (std::size_t i = 0; i < body_.outputs.size(); ++i) {
      const ValueId input = body_.inputs[kFirstCarryInput + i];
      const Instruction* write = outer_ == nullptr ? writes[i] : nullptr;
      const ValueId next = write != nullptr ? write->operands[1] : body_.outputs[i];
      const double rows = static_cast<double>(body_.type(input).size()) /
                          static_cast<double>(body_.type(next).size());
      const double count = has_need(input, Kind::Nothing) ? 0 : own_size(input) / rows;
      layout_.carries.push_back(
          {strides(input), static_cast<std::int64_t>(count), write != nullptr});
      if (count == 0 || (i == 0 && layout_.mask)) continue;
      if (layout_.mask && (write != nullptr || has_need(input, Kind::Maximum)))
        rule_out("a result depends on when the last element stops");
      if (write != nullptr) add_row_write(*write, layout_.carries.back());
      candidate_.state += write == nullptr ? count : 0;
      std::vector<Need> asked;
      asked.reserve(needs_.size());
      for (const BodyNeeds* needs : needs_) asked.push_back(needs->values[input]);
      demand_as(next, asked, {kAll, kAll}, {count, count});
    }
  }

  void add_row_write(const Instruction& write, const LaneLayout::Carry& carry) {
    if (layout_.lanes() > 1 && carry.is_common() && write.operation.combine != Combine::Replace)
      rule_out("its elements add to one array");
    for (const ValueId index : indices_of(write)) demand(index, {1, 1});
    candidate_.work += static_cast<double>(carry.count);
  }

  void add(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    const Demand own = demands_[value];
    written_ += own.written;
    if (written_ > kMaxLoopElements) return rule_out("its body is too large");
    switch (operation.primitive) {
      case Primitive::Input:
        if (layout_.mask && operation.position() == kFirstCarryInput)
          rule_out("a step depends on whether any element is still running");
        return;
      case Primitive::Loop: return add_loop(value);
      case Primitive::Reduce: return add_reduce(value);
      case Primitive::Scatter: return rule_out("its body updates an array at computed indices");
      case Primitive::Library:
        if (!is_inlined_routine(body_, value)) return rule_out("its body calls a library");
        break;
      case Primitive::Gather: check_gather(value); break;
      case Primitive::Result:
        if (!is_loop_result(body_, value)) break;
        if (operation.position() == 0 && has_need(value, Kind::Maximum) &&
            body_[operands[0]].operation.stops_early()) {
          rule_out("a step depends on whether any element is still running");
        }
        demands_[operands[0]] = {1, 1};
        return;
      default: break;
    }
    count(value, own_cost(body_, value));
    const bool is_in_part = own.written < own_size(value);
    const bool picks = operation.primitive == Primitive::Gather;
    for (std::size_t i = 0; i < operands.size(); ++i)
      demand_operand(value, i, is_in_part || (picks && i == 0) ? own : Demand{kAll, kAll}, own);
  }

  void count(ValueId value, double cost) {
    const bool is_shared = layout_.lanes() > 1 && !has_need(value, Kind::Own);
    candidate_.code += demands_[value].written * cost;
    candidate_.work += runs_ * demands_[value].computed * cost * (is_shared ? kSharedShare : 1);
  }

  void demand_operand(ValueId value, std::size_t i, Demand amount, Demand if_in_part) {
    std::vector<Need> asked;
    for (std::size_t axis = 0; axis < needs_.size(); ++axis) {
      // An instruction with many operands, such as a stack, is asked only once.
      std::vector<Need>& all = asked_[axis];
      if (i == 0) all = operand_needs(body_, *needs_[axis], value, layout_.shape[axis]);
      asked.push_back(all[i]);
    }
    demand_as(body_[value].operands[i], asked, amount, if_in_part);
  }

  void add_reduce(ValueId reduce) {
    const auto& [operation, type, operands] = body_[reduce];
    const Shape& shape = body_.type(operands[0]).shape;
    const std::int64_t length = reduced_length(body_, reduce);
    if (has_need(reduce, Kind::Maximum) && has_need(operands[0], Kind::Own))
      return rule_out("its body has a reduction over many elements");
    const bool stays_loop =
        length > kUnrolledSize && layout_.lanes() > 1 && type.size() >= layout_.lanes() &&
        std::ranges::all_of(operation.axes(), [&, &operands = operands](std::int64_t axis) {
          return can_vary(operands[0], flat_axis(shape, axis));
        });
    const auto elements = static_cast<double>(length);
    Demand& own = demands_[reduce];
    own = {own.written * (stays_loop ? 1 : elements), own.computed * elements};
    if (!stays_loop && (length > kBlockLength || own.written > kMaxLoopElements))
      return rule_out("its body has a reduction over many elements");
    if (!stays_loop) layout_.unrolled.insert(reduce);
    candidate_.has_long_reduction |= stays_loop;
    count(reduce, 1);
    demand_operand(reduce, 0, own, own);
  }

  void check_gather(ValueId gather) {
    const ValueId array = body_[gather].operands[0];
    const std::span<const ValueId> indices = indices_of(body_[gather]);
    const Dims lane_strides = strides(array);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const FlatAxis axis = flat_axis(body_.type(array).shape, i);
      if (is_fixed_[indices[i]] || std::ranges::count(lane_strides, axis.stride) > 0) continue;
      if (!can_vary(array, axis)) rule_out("its state is read at computed indices");
    }
  }

  void add_loop(ValueId loop) {
    const auto& [operation, type, operands] = body_[loop];
    std::vector<const BodyNeeds*> needs;
    std::vector<std::vector<Need>> asked(operands.size());
    for (const BodyNeeds* outer : needs_) {
      needs.push_back(&outer->loops.at(loop));
      const std::vector<Need> on_axis = loop_operand_needs(body_, loop, *needs.back());
      for (std::size_t i = 0; i < operands.size(); ++i) asked[i].push_back(on_axis[i]);
    }
    LaneBody inner(operation, layout_.shape, std::move(needs), candidate_);
    inner.outer_ = this;
    inner.position_ = loop;
    inner.runs_ = runs_ * guess_trips(body_, loop);
    const LaneLayout& layout = layout_.loops[loop] = inner.run();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Demand amount{1, 1};
      if (i >= kFirstCarryOperand + layout.carries.size()) {
        amount = inner.demands_[operation.body().inputs[i - 1]];
      } else if (i >= kFirstCarryOperand) {
        amount.written = static_cast<double>(layout.carries[i - kFirstCarryOperand].count);
        amount.computed = amount.written;
      }
      if (i != kFirstCarryOperand || !flag_follows_mask(body_, loop, layout))
        demand_as(operands[i], asked[i], amount, amount);
    }
  }

  // Whether an element can be computed whose coordinate on `axis` is known only at run time.
  // Neither registers nor the parts of a concatenation can be chosen so.
  bool can_vary(ValueId value, const FlatAxis& axis) {
    std::vector<std::pair<ValueId, FlatAxis>> pending = {{value, axis}};
    while (!pending.empty()) {
      const auto [next, along] = pending.back();
      pending.pop_back();
      if (along.length == 1 || !can_vary_.emplace(next, along).second) continue;
      if (!follow(next, along, pending)) {
        can_vary_.clear();
        return false;
      }
    }
    return true;
  }

  bool follow(ValueId value, const FlatAxis& axis,
              std::vector<std::pair<ValueId, FlatAxis>>& pending) const {
    const auto& [operation, type, operands] = body_[value];
    const Primitive primitive = operation.primitive;
    if (type.size() == 1 && primitive != Primitive::Library) return true;
    if (primitive == Primitive::Input) {
      if (operation.position() < kFirstCarryInput + body_.outputs.size()) return false;
      return outer_ == nullptr ||
             outer_->can_vary(outer_->body_[position_].operands[operation.position() + 1], axis);
    }
    const bool is_known = axis != kAnyAxis && !is_loop_result(body_, value);
    const auto strides = is_known ? operand_strides(body_, value, axis) : std::nullopt;
    if (!strides) {
      for (const ValueId operand : operands) pending.emplace_back(operand, kAnyAxis);
      return primitive != Primitive::Concatenate && primitive != Primitive::UpdateSlice &&
             primitive != Primitive::Result;
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if ((*strides)[i] > 0)
        pending.emplace_back(operands[i], FlatAxis{axis.length, (*strides)[i]});
    }
    if (primitive == Primitive::Gather && (*strides)[0] == 0) {
      for (std::size_t i = 0; i + 1 < operands.size(); ++i)
        pending.emplace_back(operands[0], flat_axis(body_.type(operands[0]).shape, i));
    }
    return true;
  }

  const Program& body_;
  std::vector<const BodyNeeds*> needs_;
  LaneCandidate& candidate_;
  /// For a loop inside another: that one's body, the place in it, and the steps in one of its
  /// steps.
  LaneBody* outer_ = nullptr;
  ValueId position_ = kNoValue;
  double runs_ = 1;
  LaneLayout layout_;
  std::vector<Demand> demands_;
  double written_ = 0;
  /// Whether a value's elements are known when the code is written.
  std::vector<bool> is_fixed_;
  std::map<std::size_t, std::vector<Need>> asked_;
  std::set<std::pair<ValueId, FlatAxis>> can_vary_;
};

// Whether a lane can stand for a member of both at once.
bool can_share_lanes(const Program& body, const Batch& first, const Batch& second) {
  for (ValueId value = 0; value < body.size(); ++value) {
    const Need& a = first.needs.values[value];
    const Need& b = second.needs.values[value];
    if (a.kind == Kind::Own && b.kind == Kind::Own &&
        FlatAxis{first.size, a.stride}.overlaps({second.size, b.stride})) {
      return false;
    }
  }
  for (std::size_t carry = 0; carry < body.outputs.size(); ++carry) {
    if (first.needs.of_carry(body, carry).kind != second.needs.of_carry(body, carry).kind)
      return false;
  }
  return true;
}

}  // namespace

std::vector<LaneCandidate> lay_out_lanes(const Operation& loop, std::span<const Batch> batches) {
  std::vector<std::vector<const Batch*>> sets;
  for (const Batch& batch : batches) {
    const auto joins = [&](const std::vector<const Batch*>& set) {
      return std::ranges::all_of(
          set, [&](const Batch* other) { return can_share_lanes(loop.body(), *other, batch); });
    };
    const auto set = std::ranges::find_if(sets, joins);
    (set == sets.end() ? sets.emplace_back() : *set).push_back(&batch);
  }
  sets.emplace_back();
  std::vector<LaneCandidate> candidates;
  for (const std::vector<const Batch*>& set : sets) {
    Shape lanes;
    std::vector<const BodyNeeds*> needs;
    for (const Batch* batch : set) {
      lanes.push_back(batch->size);
      needs.push_back(&batch->needs);
    }
    LaneCandidate& candidate = candidates.emplace_back();
    LaneLayout layout = LaneBody(loop, lanes, std::move(needs), candidate).run();
    if (candidate.verdict.obstacle.empty()) candidate.verdict.layout = std::move(layout);
  }
  return candidates;
}

}  // namespace frit::compiler
