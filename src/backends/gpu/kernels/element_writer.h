#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/gpu/kernels/kernel_writer.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {

/// The threads that do one run together.
struct Team {
  int size = 1;
  /// This thread's index in the team.
  std::string member = "0";
  /// Member m's entry in a fold row is at `first_slot + m * slot_stride`.
  std::string first_slot = "0";
  int slot_stride = 1;
  /// Unless it is empty: false in a team that repeats another's run, only to reach the barriers.
  std::string is_active;
};

/// Writes the statements of one run. Its caller sets the variables of the Maps, and does the
/// Stores, and whatever stands only between kernels.
class ElementWriter {
 public:
  using Store = FunctionRef<void(ElementWriter&, Id store)>;

  ElementWriter(KernelWriter& kernel, const Nest& nest, Team team, Store store);

  KernelWriter& kernel() const { return kernel_; }
  const Nest& nest() const { return nest_; }
  const Team& team() const { return team_; }
  /// Whether all its members are here, with the same values.
  bool is_whole_team() const { return is_whole_team_; }

  /// An Int64 statement's value may be an Int32.
  const Value& index(Id id) const { return values_[id]; }
  Value value(Id id) const { return cast(values_[id], nest_[id].dtype); }
  Value position(const loops::Index& sum);

  /// A statement that has been set is not written.
  void set(Id id, Value value) { values_[id] = std::move(value); }
  /// Sets the variables to the coordinates of a row-major position.
  void set_variables(std::span<const Id> variables, Value position);

  /// Leaves out a Map.
  void write_block(const loops::Block& block);
  /// The same, where the members of the team have different elements.
  void write_block_apart(const loops::Block& block);
  void write_statement(Id id);

  /// These two leave the statements of the body to `write_body`, and return the results.
  std::vector<Value> write_loop(Id id, int copies, Code::Body write_body);
  std::vector<Value> write_if(Id id, Code::Body write_body);

 private:
  void wait_for_team(Id reduce);
  int unrolling(Id loop) const;
  Value write_division(Id id);
  Value write_scalar(Id id);

  KernelWriter& kernel_;
  Code& code_;
  const Nest& nest_;
  Team team_;
  Store store_;
  bool is_whole_team_ = true;
  /// The buffers that the team's Reduces have used since its last barrier, and whether they wrote.
  std::map<BufferId, bool> unsettled_;
  std::vector<Value> values_;
  std::map<Id, std::vector<Value>> results_;
};

}  // namespace frit::gpu
