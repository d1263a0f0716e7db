#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "lower/fuse/fuse.h"
#include "lower/positions.h"

namespace frit::compiler {

/// The domains of reductions, by `reduction_key`. They outlive an attempt at lowering.
using ReduceDomains = std::map<std::uint64_t, Domain>;

/// What stays the same for every nest of a program.
struct LoweringContext {
  const graph::Program& program;
  const Fusion& fusion;
  const LaneVerdicts& verdicts;
  /// Ranges of Int64 inputs and stored values, where they are known.
  std::map<graph::ValueId, loops::Range> ranges;
  /// Where the parts of each Concatenate start. Every piece of a long one asks for that.
  mutable std::map<const graph::Instruction*, Dims> part_starts;
};

/// The part of a reduction's elements that one task combines.
struct Chunk {
  loops::Id first;
  std::int64_t length;
};

/// Turns "element p of value v" into statements of one nest. A load's buffer is the number of the
/// value that it reads.
class ElementLowering {
 public:
  ElementLowering(const LoweringContext& context, int group, ReduceDomains& reduce_domains);

  loops::NestBuilder& builder() { return builder_; }
  Positions& positions() { return positions_; }

  loops::Id element(graph::ValueId value, const loops::Index& position);
  /// Makes `element` answer with `id`.
  void define(graph::ValueId value, const loops::Index& position, loops::Id id);

  /// Reductions with one `reduction_key`, in one loop, which also stores the `byproducts`.
  loops::Ids reductions(std::span<const graph::ValueId> values, const loops::Index& position,
                        std::span<const graph::ValueId> byproducts, const Chunk* chunk);

  /// Stores element `position` of the updates of a Scatter.
  void scatter(graph::ValueId value, const loops::Index& position);

  /// One member's elements of a Result of a small routine, with their positions.
  std::vector<std::pair<loops::Id, loops::Id>> member_results(graph::ValueId result,
                                                              const loops::Index& member);
  /// One lane's elements of a Result of a lane-wise loop, with their positions. There are none if
  /// the loop stores them as it goes.
  std::vector<std::pair<loops::Id, loops::Id>> lane_results(graph::ValueId result,
                                                            const loops::Index& lane);

 private:
  using Key = std::pair<graph::ValueId, loops::Id>;

  /// The program itself, or one instance of the body of a lane-wise loop.
  struct Scope {
    const graph::Program& program;
    Scope* outer = nullptr;
    graph::ValueId loop = graph::kNoValue;
    const LaneLayout* layout = nullptr;
    loops::Index lane;
    std::map<Key, loops::Id> elements;
    /// By loop or routine, and by lane: the elements of each result.
    std::map<Key, std::vector<loops::Ids>> results;
  };
  struct Request {
    Scope* scope;
    graph::ValueId value;
    loops::Id position;
  };

  // The walk keeps its own stack. `need` answers kNoId and pushes a request if an element is not
  // there yet; the functions that take a Request then answer kNoId too, and are tried again.
  loops::Id lower(Scope& scope, graph::ValueId value, const loops::Index& position);
  loops::Id need(Scope& scope, graph::ValueId value, const loops::Index& position);
  void lower_requests();
  loops::Id attempt(const Request& request);
  loops::Id body_input(const Request& request);
  loops::Id elementwise(const Request& request);
  loops::Id concatenate(const Request& request);
  loops::Id update_slice(const Request& request);
  loops::Id gather(const Request& request);
  void scatter(Scope& scope, graph::ValueId value, const loops::Index& position,
               loops::BufferId buffer);

  // routine_lowering.cpp
  loops::Id routine_result(const Request& request);
  const std::vector<loops::Ids>* run_routine(Scope& scope, graph::ValueId call,
                                             const loops::Index& member);

  // reduce_lowering.cpp
  loops::Id reduce(const Request& request);
  loops::Index reduced_position(const graph::Program& program, graph::ValueId reduce,
                                const loops::Index& result, const loops::Index& within);
  loops::Ids reduce_loop(Scope& scope, std::span<const graph::ValueId> values,
                         const loops::Index& position, std::span<const graph::ValueId> byproducts,
                         const Chunk* chunk);

  // loop_lowering.cpp
  loops::Id loop_result(const Request& request);
  const LaneLayout& layout_of(const Scope& scope, graph::ValueId loop) const;
  const std::vector<loops::Ids>* run_loop(Scope& scope, graph::ValueId loop,
                                          const loops::Index& lane);
  loops::Index carry_position(const LaneLayout& layout, std::size_t carry, const loops::Index& lane,
                              std::int64_t element);
  loops::Id any_in_lane(Scope& scope, graph::ValueId mask, const LaneLayout& layout,
                        const loops::Index& lane);
  void write_rows(Scope& body);
  loops::Ids loop_operands(Scope& scope, graph::ValueId loop, const loops::Index& lane);

  /// The value of the program itself that has to change if `value` cannot be lowered here.
  static graph::ValueId outermost(const Scope& scope, graph::ValueId value);

  const LoweringContext& context_;
  int group_;
  ReduceDomains& reduce_domains_;
  loops::NestBuilder builder_;
  Positions positions_{builder_};
  Scope top_;
  std::vector<Request> requests_;
};

}  // namespace frit::compiler
