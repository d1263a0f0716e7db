#include "loops/interleaved_groups.h"

#include <algorithm>
#include <tuple>

#include "loops/lane_strides.h"

namespace frit::loops {
namespace {

// Accesses whose positions differ by a constant, by that constant.
using Row = std::map<std::int64_t, Id>;
using RowKey = std::tuple<Kind, std::vector<Id>, std::vector<std::int64_t>>;

class GroupFinder {
 public:
  GroupFinder(const Nest& nest, std::span<const std::int64_t> strides)
      : nest_(nest), strides_(strides) {}

  InterleavedGroups run() && {
    for (const Block& block : nest_.blocks) {
      for (const Id id : block.statements) visit(id);
      close_all();
    }
    return std::move(groups_);
  }

 private:
  bool can_join(const Statement& access) const {
    const std::int64_t stride = strides_[access.operands[0]];
    if (nest_[access.operands[0]].kind != Kind::Affine || access.dtype == DType::Bool) return false;
    if (access.kind == Kind::Load) return stride == kVarying || std::abs(stride) > 2;
    return stride != kVarying && std::abs(stride) > 1 && access.operands.size() == 2 &&
           access.combines[0] == graph::Combine::Replace && !nest_.is_ordered;
  }

  // No access moves past another of its buffer, unless both are loads or they are of one row.
  void visit(Id id) {
    const Statement& access = nest_[id];
    if (has_body(access.kind)) close_all();
    if (access.kind != Kind::Load && access.kind != Kind::Store) return;
    const Statement& position = nest_[access.operands[0]];
    const RowKey key{access.kind,
                     {position.operands.begin(), position.operands.end()},
                     {position.coefficients.begin(), position.coefficients.end()}};
    std::map<RowKey, Row>& rows = open_[access.buffer];
    const bool only_loads = access.kind == Kind::Load &&
                            (rows.empty() || std::get<Kind>(rows.begin()->first) == Kind::Load);
    const bool same_row = rows.size() == 1 && rows.contains(key) && can_join(access) &&
                          !rows.at(key).contains(position.number);
    if (!only_loads && !same_row) close(rows);
    if (can_join(access)) rows[key].try_emplace(position.number, id);
  }

  void close_all() {
    for (auto& [buffer, rows] : std::exchange(open_, {})) close(rows);
  }

  void close(std::map<RowKey, Row>& rows) {
    for (const auto& [key, row] : std::exchange(rows, {})) {
      Ids run;
      for (const auto& [offset, access] : row) {
        run.push_back(access);
        if (!row.contains(offset + 1)) add_run(std::exchange(run, {}));
      }
    }
  }

  // The last group overlaps the one before, if the run is no whole number of segments.
  void add_run(const Ids& run) {
    const std::int64_t length = std::ssize(run);
    const std::int64_t fields = kSegmentBytes / item_size(nest_[run[0]].dtype);
    const std::int64_t stride = strides_[nest_[run[0]].operands[0]];
    if (length < fields) {
      if (stride == length) add_group(run);
    } else if (stride == kVarying || std::abs(stride) >= length) {
      for (std::int64_t next = 0; next < length; next += fields) {
        const Id* first = run.begin() + std::min(next, length - fields);
        add_group({first, first + fields});
      }
    }
  }

  void add_group(const InterleavedGroup& group) {
    for (const Id access : group) groups_.try_emplace(access);
    const bool loads = nest_[group[0]].kind == Kind::Load;
    groups_[loads ? std::ranges::min(group) : std::ranges::max(group)].push_back(group);
  }

  const Nest& nest_;
  std::span<const std::int64_t> strides_;
  std::map<BufferId, std::map<RowKey, Row>> open_;
  InterleavedGroups groups_;
};

}  // namespace

InterleavedGroups find_interleaved_groups(const Nest& nest, std::span<const std::int64_t> strides) {
  return GroupFinder(nest, strides).run();
}

}  // namespace frit::loops
