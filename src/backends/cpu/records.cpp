#include "backends/cpu/records.h"

#include <bit>
#include <tuple>

#include "backends/cpu/lane_strides.h"

namespace frit::cpu {
namespace {

using loops::Id;

// More fields than this do not fit in registers.
constexpr std::int64_t kMaxFields = 16;

}  // namespace

std::map<Id, Record> find_records(const loops::Nest& nest,
                                  const std::vector<std::int64_t>& strides) {
  // Loads whose positions differ by a constant, in the order of that constant.
  using Row = std::tuple<loops::BufferId, std::vector<Id>, std::vector<std::int64_t>>;
  std::map<Row, std::map<std::int64_t, Id>> rows;
  for (const loops::Block& block : nest.blocks) {
    for (const Id id : block.statements) {
      if (nest[id].kind != loops::Kind::Load) continue;
      const loops::Statement& position = nest[nest[id].operands[0]];
      const std::int64_t stride = strides[nest[id].operands[0]];
      if (position.kind != loops::Kind::Affine || stride < kMaxShuffledStride ||
          stride > kMaxFields || !std::has_single_bit(static_cast<std::uint64_t>(stride))) {
        continue;
      }
      rows[{nest[id].buffer,
            {position.operands.begin(), position.operands.end()},
            {position.coefficients.begin(), position.coefficients.end()}}][position.number] = id;
    }
  }
  std::map<Id, Record> records;
  for (const auto& [row, loads] : rows) {
    Record record;
    for (const auto& [offset, load] : loads) {
      if (!loads.contains(offset - 1)) record.clear();
      record.push_back(load);
      if (std::ssize(record) < strides[nest[load].operands[0]]) continue;
      for (const Id field : record) records[field] = record;
      record.clear();
    }
  }
  return records;
}

std::vector<Value> load_record(FunctionWriter& function, const Access& first) {
  const int width = first.lanes.width;
  std::vector<Value> vectors;
  for (std::int64_t i = 0; i < first.stride; ++i) {
    const Value position = function.binary("add", first.position, number(i * width));
    vectors.push_back(function.load(function.element_address(first.elements, first.dtype, position),
                                    first.dtype, width));
  }
  // Each round moves the even elements ahead of the odd ones, and so sorts by one bit of the field.
  for (std::int64_t sorted = 1; sorted < first.stride; sorted *= 2) {
    std::vector<Value> next;
    for (const int parity : {0, 1}) {
      for (std::size_t i = 0; i < vectors.size(); i += 2) {
        next.push_back(function.shuffle(vectors[i], vectors[i + 1], width,
                                        [&](int lane) { return (2 * lane) + parity; }));
      }
    }
    vectors = std::move(next);
  }
  return vectors;
}

}  // namespace frit::cpu
