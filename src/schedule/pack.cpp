#include "schedule/pack.h"

#include <algorithm>
#include <set>

#include "base/shape_math.h"
#include "loops/queries.h"
#include "loops/rewrite.h"
#include "schedule/map_order.h"

namespace frit::schedule {
namespace {

using loops::BufferId;
using loops::Index;
using Terms = std::vector<std::pair<Id, std::int64_t>>;

// A copy costs about as much as this many reads of an element.
constexpr double kLeastReuse = 3;
constexpr std::int64_t kCacheLineBytes = 64;
constexpr std::int64_t kShortRowLines = 4;

// The loads of one buffer whose positions differ by a constant.
struct Operand {
  DType dtype = DType::Float64;
  /// For each constant, the loads.
  std::map<std::int64_t, Ids> fields;
  double reads = 0;
};
using Operands = std::map<std::pair<BufferId, Terms>, Operand>;

// Whole lines, and an odd number of them if rows are long, so that they fall into different sets.
std::int64_t row_pitch(std::int64_t extent, DType dtype) {
  const std::int64_t line = kCacheLineBytes / item_size(dtype);
  const std::int64_t lines = divide_rounding_up(extent, line);
  if (extent < line) return extent;
  return (lines > kShortRowLines ? lines | 1 : lines) * line;
}

class Packer {
 public:
  Packer(const Nest& nest, Scratch& scratch) : nest_(nest), scratch_(scratch) {
    for (const Id store : find_all(nest, Kind::Store)) stored_.insert(nest[store].buffer);
    collect(nest.blocks[0], 1);
  }

  /// The variables that lanes might run along.
  const Ids& innermost() const { return innermost_; }

  Nests pack_along(Id lanes) {
    Nests nests;
    std::map<Id, Packed> packed;
    for (const auto& [key, operand] : operands_) {
      const auto& [buffer, terms] = key;
      if (!is_worth_packing(terms, operand, lanes)) continue;
      nests.push_back(copy_nest(buffer, layout_of(terms, operand, lanes), operand, packed));
    }
    if (nests.empty()) return {};
    nests.push_back(rewrite(nest_, [&](loops::Rewriter& rewriter, Id id) {
      const auto found = packed.find(id);
      if (found == packed.end()) return false;
      Index position{.constant = found->second.offset};
      for (const Level& level : found->second.layout)
        position = position + (rewriter.builder().index(rewriter[level.variable]) * level.to);
      rewriter[id] = rewriter.builder().load(found->second.buffer, nest_[id].dtype,
                                             rewriter.builder().affine(position), nest_[id].range);
      return true;
    }));
    nests.back().is_further_piece = false;
    return nests;
  }

 private:
  // A variable's strides in the operand and in its copy.
  struct Level {
    Id variable;
    std::int64_t from;
    std::int64_t to;
  };
  using Layout = std::vector<Level>;
  struct Packed {
    BufferId buffer;
    Layout layout;
    std::int64_t offset;
  };

  void collect(const loops::Block& block, double runs) {
    for (const Id id : block.statements) {
      const loops::Statement& statement = nest_[id];
      if (statement.kind == Kind::Load) add_load(id, runs);
      if (!has_body(statement.kind)) continue;
      const loops::Block& body = nest_.body(id);
      if (statement.kind != Kind::Loop)
        counters_.insert(body.variables.begin(), body.variables.end());
      const bool is_last_axis = statement.kind == Kind::Map && id == maps_of(nest_).back();
      if (is_last_axis || statement.kind == Kind::Reduce)
        innermost_.push_back(body.variables.back());
      collect(body, runs * nest_.trips(id));
    }
  }

  void add_load(Id load, double runs) {
    if (stored_.contains(nest_[load].buffer)) return;
    const Index position = position_of(nest_, load);
    Terms terms;
    for (const auto& [variable, stride] : position.terms) {
      if (!counters_.contains(variable)) return;
      terms.emplace_back(variable, stride);
    }
    Operand& operand = operands_[{nest_[load].buffer, std::move(terms)}];
    operand.dtype = nest_[load].dtype;
    operand.fields[position.constant].push_back(load);
    operand.reads = std::max(operand.reads, runs);
  }

  bool is_worth_packing(const Terms& terms, const Operand& operand, Id lanes) const {
    const auto along = std::ranges::find(terms, lanes, &Terms::value_type::first);
    if (along == terms.end()) return false;
    double places = 1;
    auto reach =
        static_cast<double>(operand.fields.rbegin()->first - operand.fields.begin()->first);
    for (const auto& [variable, stride] : terms) {
      places *= static_cast<double>(nest_.extent(variable));
      reach += static_cast<double>(std::abs(stride) * (nest_.extent(variable) - 1));
    }
    // Windows that overlap would each get a copy.
    const bool overlaps = places * static_cast<double>(operand.fields.size()) > reach + 1;
    const bool is_packed = std::abs(along->second) == 1 && terms.size() == 1;
    return !overlaps && !is_packed && operand.reads >= kLeastReuse * places;
  }

  // Outer loops are further apart, the fields come next, and the lanes are side by side.
  Layout layout_of(const Terms& terms, const Operand& operand, Id lanes) const {
    Layout layout;
    for (const auto& [variable, stride] : terms) layout.push_back({variable, stride, 1});
    std::ranges::stable_partition(layout,
                                  [&](const Level& level) { return level.variable != lanes; });
    std::int64_t size = row_pitch(nest_.extent(lanes), operand.dtype) * std::ssize(operand.fields);
    for (std::size_t i = layout.size() - 1; i-- > 0;) {
      layout[i].to = size;
      size *= nest_.extent(layout[i].variable);
    }
    return layout;
  }

  Nest copy_nest(BufferId source, const Layout& layout, const Operand& operand,
                 std::map<Id, Packed>& packed) {
    const std::int64_t pitch = row_pitch(nest_.extent(layout.back().variable), operand.dtype);
    const std::int64_t size = layout.size() == 1 ? pitch * std::ssize(operand.fields)
                                                 : layout[0].to * nest_.extent(layout[0].variable);
    const BufferId target = scratch_.add(operand.dtype, size);
    loops::NestBuilder builder;
    Index from;
    Index to;
    for (const Level& level : layout) {
      builder.open_block();
      const Index place = Index::of(builder.variable(DType::Int64, nest_[level.variable].range));
      from = from + (place * level.from);
      to = to + (place * level.to);
    }
    std::int64_t offset = 0;
    for (const auto& [constant, loads] : operand.fields) {
      const Id element = builder.load(source, operand.dtype, builder.affine(from + constant));
      builder.store(target, builder.affine(to + offset), element);
      for (const Id load : loads) packed[load] = {target, layout, offset};
      offset += pitch;
    }
    for (std::size_t open = layout.size(); open > 0; --open)
      builder.close_block({.kind = Kind::Map});
    return std::move(builder).finish();
  }

  const Nest& nest_;
  Scratch& scratch_;
  std::set<BufferId> stored_;
  /// The variables of Maps and Reduces, which take every value in their ranges.
  std::set<Id> counters_;
  Ids innermost_;
  Operands operands_;
};

}  // namespace

std::vector<Nests> pack(const Nest& nest, const Target& target, Scratch& scratch) {
  if (target.vector_bytes == 0) return {};
  Packer packer(nest, scratch);
  std::vector<Nests> proposals;
  for (const Id lanes : packer.innermost()) {
    if (Nests nests = packer.pack_along(lanes); !nests.empty())
      proposals.push_back(std::move(nests));
  }
  return proposals;
}

}  // namespace frit::schedule
