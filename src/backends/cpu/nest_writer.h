#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/cpu/accumulators.h"
#include "backends/cpu/division.h"
#include "backends/cpu/lane_memory.h"
#include "backends/cpu/polling.h"
#include "backends/cpu/usual_path.h"
#include "loops/interleaved_groups.h"
#include "loops/nest.h"
#include "loops/usual_cases.h"

namespace frit::cpu {

struct BufferAddress {
  /// An i8*.
  std::string pointer;
  std::string_view alias_tag;
  /// Only an input can have the memory of another buffer at the same time.
  bool is_input = false;
};
using BufferAddresses = std::map<loops::BufferId, BufferAddress>;

/// What is around a nest in its function.
struct Surroundings {
  bool is_in_loop = false;
  /// See `Target::may_give_up`. Only the checks in loops do.
  bool may_give_up = false;
};

/// Whether the block has no loop, though it may have branches.
bool is_straight(const loops::Nest& nest, const loops::Block& block);

/// Writes one nest into a function, as explicit vector code.
class NestWriter {
 public:
  NestWriter(FunctionWriter& function, const loops::Nest& nest, BufferAddresses buffers,
             Surroundings surroundings = {});

  /// Into how many independent units of work the nest divides.
  std::int64_t units() const { return divide_into_units(nest_).units; }

  void write_whole();
  /// For a nest that `is_straight`.
  void write_piece(UsualPath* path) { write_piece(nest_.blocks[0], path); }
  void write_units(const Value& begin, const Value& end);

 private:
  using Accumulators = std::vector<std::unique_ptr<Accumulator>>;
  struct Span {
    Value begin;
    Value end;
  };

  std::int64_t stride(loops::Id id) const { return strides_.empty() ? 0 : strides_[id]; }

  /// A single element if the value is the same in all lanes.
  Value value(loops::Id id);
  /// With zeros in the registers that hold only padding, so that LLVM does not compute those.
  Value real_registers(const Value& value);
  Access access(const loops::Statement& statement);

  void write_block(const loops::Block& block);
  void write_piece(const loops::Block& block, UsualPath* path);
  /// Returns whether the statement has a usual case.
  bool write_usual_case(loops::Id id, UsualPath& path);
  /// One run of a body. `finish` takes its yields.
  void write_step(const loops::Block& body, FunctionRef<void()> finish);
  void write_statement(loops::Id id);
  void write_access(loops::Id id);
  void write_group(loops::Id id, const loops::InterleavedGroup& group);
  void prefetch_later_row(const loops::Statement& position, const Access& source);
  Value write_affine(loops::Id id);
  Value write_division(loops::Id id);
  Value write_scalar(loops::Id id);
  Value write_by_cases(loops::Id id);
  Value is_unusual(const loops::UsualCase& usual);
  void write_map(loops::Id id);
  void write_loop(loops::Id id);

  /// Runs the last variable of `owner` over the span, which starts at a multiple of its width, and
  /// calls `body` for each copy of the code: the whole vectors, and the tail.
  void sweep(loops::Id owner, const Span& span, std::int64_t poll_interval,
             FunctionRef<void(const Value& first, int count)> body);

  // aligned_stores.cpp
  bool can_run_twice(const loops::Block& body) const;
  /// How many elements past an aligned place the Map stores at `first`, if it pays to align it.
  std::optional<Value> store_skew(loops::Id map, const Value& first);
  void sweep_whole_vectors(loops::Id owner, const Span& span, std::int64_t poll_interval,
                           FunctionRef<void(const Value& first)> body);

  // reduce_writer.cpp
  void write_reduce(loops::Id id);
  ReduceLayout reduce_layout(loops::Id id, std::size_t result) const;
  void set_variables(std::span<const loops::Id> variables, Value position);
  Accumulators reduce_in_blocks(loops::Id id, const Span& span);
  Accumulators reduce_in_rows(loops::Id id, const Span& span);

  FunctionWriter& function_;
  const loops::Nest& nest_;
  BufferAddresses buffers_;
  Surroundings around_;
  loops::Id divided_ = loops::kNoId;
  Span units_;

  /// The last variable of the innermost open Reduce.
  loops::Id reduced_ = loops::kNoId;

  bool is_in_general_copy_ = false;
  Lanes lanes_;
  /// Empty outside lanes.
  std::vector<std::int64_t> strides_;
  std::vector<std::int64_t> unclamped_strides_;
  std::set<loops::Id> sums_as_fma_;
  loops::InterleavedGroups groups_;
  /// A value with a fixed stride is kept as its first lane.
  std::vector<Value> values_;
  std::map<loops::Id, std::vector<Value>> results_;
};

}  // namespace frit::cpu
