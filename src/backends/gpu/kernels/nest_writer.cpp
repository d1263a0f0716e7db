#include "backends/gpu/kernels/nest_writer.h"

#include <algorithm>

#include "backends/gpu/kernels/element_writer.h"
#include "base/shape_math.h"
#include "schedule/gpu/scatters.h"
#include "schedule/gpu/strips.h"

namespace frit::gpu {
namespace {

// A tile's runs along each Map.
Dims tile_shape(const Nest& nest, const Spread& spread) {
  Dims shape(maps_of(nest).size(), 1);
  shape[*spread.tiled_map] = kTileRows;
  shape.back() = kTileColumns;
  return shape;
}

// A turn is `width` runs, or one of the runs that are left over, or a place in a tile.
std::int64_t turns_of(const Nest& nest, const Spread& spread) {
  if (!spread.tiled_map) return (runs_of(nest) / spread.width) + (runs_of(nest) % spread.width);
  const std::vector<Id> maps = maps_of(nest);
  const Dims tile = tile_shape(nest, spread);
  std::int64_t turns = 1;
  for (std::size_t i = 0; i < maps.size(); ++i)
    turns *= round_up(nest.extent(variable_of(nest, maps[i])), tile[i]);
  return turns;
}

// A struct that is loaded or stored with one instruction.
std::string wide_type(ModuleWriter& module, DType dtype, int width) {
  const Spelling& spelling = module.spelling();
  std::string name = concat(memory_type(dtype), 'x', width);
  module.require(name, [&] {
    return concat("typedef struct ", spelling.aligned_before, width * item_size(dtype),
                  spelling.aligned_after, "{ ", memory_type(dtype), " e[", width, "]; } ", name,
                  ";\n");
  });
  return name;
}

class NestWriter {
 public:
  NestWriter(KernelWriter& kernel, const Nest& nest, const Spread& spread, const Blocks& blocks)
      : kernel_(kernel),
        code_(kernel.code()),
        nest_(nest),
        spread_(spread),
        blocks_(blocks),
        maps_(maps_of(nest)),
        variables_(map_variables(nest)),
        runs_(runs_of(nest)),
        dtype_(index_dtype(std::max(runs_, turns_of(nest, spread)))),
        is_in_turn_(runs_in_turn(nest, kernel.module().settings())) {}

  void write() {
    if (runs_ == 0) return;
    if (spread_.team == 1) allocate_rows(kernel_.threads(), {"thread"});
    if (maps_.empty()) {
      write_only_run();
    } else if (is_in_turn_) {
      const Value runs = kernel_.count(runs_, dtype_);
      take_turns(concat("thread == 0 ? 0 : ", runs), runs, "1", /*diverges=*/true,
                 [&](const Value& run) { write_run(run, {}); });
    } else if (spread_.team > 1) {
      write_teams();
    } else if (!spread_.staged.empty()) {
      write_staged_runs();
    } else {
      write_threads();
    }
  }

 private:
  // In a grid that runs in strips, even a piece without a long loop must note that it is done.
  bool can_pause() const {
    return kernel_.strips() != nullptr && (!kernel_.strips()->is_in_loop() || has_pauses(nest_));
  }

  void take_turns(const std::string& first, const Value& end, const std::string& stride,
                  bool diverges, FunctionRef<void(const Value&)> body) {
    if (!can_pause()) return code_.count(dtype_, first, end.text, stride, body);
    const Value turn = code_.variable("turn", {first, dtype_});
    kernel_.strips()->loop({.counter = turn,
                            .end = end,
                            .stride = stride,
                            .interval = maps_.empty() ? 0 : nest_[maps_[0]].poll_interval,
                            .diverges = diverges},
                           [&] { body(turn); });
  }

  void write_only_run() {
    const Team block{.size = kernel_.threads(), .member = "thread"};
    if (can_pause()) {
      take_turns("0", {"1"}, "1", /*diverges=*/false, [&](const Value&) { write_run({}, block); });
    } else if (useful_threads(nest_) == 1 && !stores_in_register()) {
      // The last thread has the fewest turns in other nests.
      code_.when(concat("thread == ", kernel_.threads() - 1), [&] { write_run({}, {}); });
    } else {
      code_.block("", [&] { write_run({}, block); });
    }
  }

  // Runs `body` for each of this thread's or this block's turns, counted from `offset`.
  void for_each_turn(const Value& turns, int per_block, std::string_view offset,
                     FunctionRef<void(const Value&)> body) {
    const auto times_block = [&](const std::string& count) {
      return concat(cast({count}, dtype_), " * ", per_block);
    };
    const std::string first = concat(times_block(blocks_.index), offset);
    if (!blocks_.count.empty() || can_pause()) {
      return take_turns(first, turns,
                        blocks_.count.empty() ? turns.text : times_block(blocks_.count),
                        /*diverges=*/spread_.team == 1, body);
    }
    const Value turn = code_.define(dtype_, first);
    code_.block(offset.empty() ? "" : concat("if (", turn, " < ", turns, ')'), [&] { body(turn); });
  }

  void write_threads() {
    const int width = spread_.width;
    const Value turns = kernel_.count(turns_of(nest_, spread_), dtype_);
    for_each_turn(turns, kernel_.threads(), " + thread", [&](const Value& turn) {
      if (spread_.tiled_map) return write_place_in_tile(turn);
      if (width == 1) return write_run(turn, {});
      const auto write_wide = [&] { write_wide_runs(code_.define(dtype_, turn, " * ", width)); };
      if (runs_ % width == 0) return write_wide();
      const Value whole = kernel_.count(runs_ / width, dtype_);
      code_.when(concat(turn, " < ", whole), write_wide);
      code_.block("else", [&] {
        write_run(code_.define(dtype_, turn, " + ", whole, " * ", width - 1), {});
      });
    });
  }

  // Calls `body` with the run at a place in a tile, unless that is past an edge.
  void at_place_in_tile(const Value& turn, FunctionRef<void(const Value&)> body) {
    const Dims tile = tile_shape(nest_, spread_);
    Value place = code_.define(dtype_, turn, " % ", kTileRows * kTileColumns);
    Value tiles = code_.define(dtype_, turn, " / ", kTileRows * kTileColumns);
    std::vector<std::string> terms;
    std::string is_inside;
    std::int64_t stride = 1;
    for (std::size_t i = maps_.size(); i-- > 0;) {
      const std::int64_t extent = nest_.extent(variable_of(nest_, maps_[i]));
      const std::int64_t count = divide_rounding_up(extent, tile[i]);
      const Value at =
          code_.define(dtype_, tiles, " % ", count, " * ", tile[i], " + ", place, " % ", tile[i]);
      tiles = code_.define(dtype_, tiles, " / ", count);
      place = code_.define(dtype_, place, " / ", tile[i]);
      if (extent % tile[i] != 0) is_inside = both(is_inside, concat(at, " < ", extent));
      terms.push_back(concat(at, " * ", std::exchange(stride, stride * extent)));
    }
    code_.when(is_inside, [&] { body(code_.define(dtype_, join(terms, " + "))); });
  }

  // The threads first cover the tile down its columns, and leave what is contiguous that way in
  // shared memory.
  void write_place_in_tile(const Value& turn) {
    const auto slot = [](const Value& place) {
      return concat(place, " + ", place, " / ", kTileColumns);
    };
    std::map<Id, Place> tiles;
    for (const Id load : spread_.transposed)
      tiles[load] = kernel_.shared_array(std::int64_t{kTileRows} * (kTileColumns + 1) *
                                         item_size(nest_[load].dtype));
    const auto store = [&](ElementWriter& elements, Id id) { write_store(elements, id, ""); };
    const auto load_down_columns = [&] {
      const Value place = code_.define(DType::Int32, "thread % ", kTileRows, " * ", kTileColumns,
                                       " + thread / ", kTileRows);
      if (!blocks_.count.empty()) kernel_.barrier(Space::Shared);
      at_place_in_tile(code_.define(dtype_, turn, " - thread + ", place), [&](const Value& run) {
        ElementWriter elements(kernel_, nest_, {}, store);
        elements.set_variables(variables_, run);
        for (const auto& [id, tile] : tiles) {
          kernel_.store(tile, slot(place),
                        kernel_.load(kernel_.place(nest_[id].buffer, false), nest_[id].dtype,
                                     elements.position(position_of(nest_, id)).text));
        }
      });
      kernel_.barrier(Space::Shared);
    };
    if (tiles.empty()) return at_place_in_tile(turn, [&](const Value& run) { write_run(run, {}); });
    // A barrier in a branch needs the same care as one in a loop.
    kernel_.loop("", load_down_columns);
    at_place_in_tile(turn, [&](const Value& run) {
      ElementWriter elements(kernel_, nest_, {}, store);
      for (const auto& [id, tile] : tiles)
        elements.set(id, kernel_.load(tile, nest_[id].dtype, slot({"thread"})));
      elements.write_block(enter_run(elements, run));
    });
  }

  // Copies the rows of the `count` runs from `first` on into shared memory, or out of it.
  void copy_rows(const StagedRows& rows, const Place& shared, const Value& first,
                 const Value& count) {
    const loops::Statement& access = nest_[rows.accesses[0]];
    const bool is_outward = access.kind == Kind::Store;
    const Place home = kernel_.home(access.buffer, is_outward);
    const DType dtype = index_dtype(rows.start + (runs_ * rows.stride));
    const Value start =
        code_.define(dtype, cast(first, dtype), " * ", rows.stride, " + ", rows.start);
    const Value end =
        code_.define(DType::Int32, '(', count, " - 1) * ", rows.stride, " + ", rows.length);
    kernel_.unroll();
    code_.count(DType::Int32, "0", concat(rows.stride), "1", [&](const Value& turn) {
      const Value at = code_.define(DType::Int32, turn, " * ", kernel_.threads(), " + thread");
      const std::string near = kernel_.element(
          shared, access.dtype,
          concat(at, " / ", rows.stride, " * ", rows.pitch(), " + ", at, " % ", rows.stride));
      const std::string far = kernel_.element(home, access.dtype, concat(start, " + ", at));
      code_.line("if (", at, " < ", end, ") ", is_outward ? far : near, " = ",
                 is_outward ? near : far, ';');
    });
  }

  void write_staged_runs() {
    std::vector<Place> places;
    std::map<Id, std::string> elements_in_rows;
    for (const StagedRows& rows : spread_.staged) {
      const DType dtype = nest_[rows.accesses[0]].dtype;
      places.push_back(kernel_.shared_array(kernel_.threads() * rows.pitch() * item_size(dtype)));
      for (const Id id : rows.accesses) {
        elements_in_rows[id] = kernel_.element(
            places.back(), dtype,
            concat("thread * ", rows.pitch(), " + ", position_of(nest_, id).constant - rows.start));
      }
    }
    const auto store = [&](ElementWriter& elements, Id id) {
      if (!elements_in_rows.contains(id)) return write_store(elements, id, "");
      code_.assign({elements_in_rows[id]}, elements.value(nest_[id].operands[1]));
    };
    const Value runs = kernel_.count(runs_, dtype_);
    for_each_turn(runs, kernel_.threads(), "", [&](const Value& first) {
      const Value left = code_.define(dtype_, runs, " - ", first);
      const Value count = code_.define(DType::Int32, left, " < ", kernel_.threads(), " ? ", left,
                                       " : ", kernel_.threads());
      const auto copy_all = [&](Kind kind) {
        for (std::size_t i = 0; i < places.size(); ++i) {
          if (nest_[spread_.staged[i].accesses[0]].kind == kind)
            copy_rows(spread_.staged[i], places[i], first, count);
        }
      };
      copy_all(Kind::Load);
      kernel_.barrier();
      code_.when(concat("thread < ", count), [&] {
        ElementWriter elements(kernel_, nest_, {}, store);
        for (const auto& [id, element] : elements_in_rows) {
          if (nest_[id].kind == Kind::Load)
            elements.set(id, code_.define(nest_[id].dtype, element));
        }
        elements.write_block(enter_run(elements, code_.define(dtype_, first, " + thread")));
      });
      kernel_.barrier();
      copy_all(Kind::Store);
    });
  }

  // Each team gets its own part of a shared array. Small teams' parts start in different banks.
  void allocate_rows(int teams, const Value& own_team) {
    for (const Id id : find_all(nest_, Kind::Alloc)) {
      const DType dtype = nest_[id].dtype;
      const std::int64_t pitch = nest_[id].number + (spread_.team % kWarpThreads);
      const Place all = kernel_.shared_array(teams * pitch * item_size(dtype));
      const Value own{code_.fresh_name("row"), dtype};
      code_.line(kernel_.pointer_type(Space::Shared, dtype), ' ', own, " = ",
                 kernel_.pointer(all, dtype), " + ", own_team, " * ", pitch, ';');
      kernel_.move(nest_[id].buffer, {Space::Shared, own});
    }
  }

  void write_teams() {
    const int teams = kernel_.threads() / spread_.team;
    const int inner = spread_.is_interleaved ? teams : spread_.team;
    const Value low = code_.define(DType::Int32, "thread & ", inner - 1);
    const Value high = code_.define(DType::Int32, "thread / ", inner);
    const Value& own_team = spread_.is_interleaved ? low : high;
    Team team{.size = spread_.team,
              .member = spread_.is_interleaved ? high.text : low.text,
              .first_slot = spread_.is_interleaved ? low.text : concat(high, " * ", inner),
              .slot_stride = spread_.is_interleaved ? teams : 1};
    const Value runs = kernel_.count(runs_, dtype_);
    allocate_rows(teams, own_team);
    for_each_turn(runs, teams, "", [&](const Value& first) {
      if (!blocks_.count.empty() && row_bytes(nest_) > 0) kernel_.barrier(Space::Shared);
      if (teams == 1) return write_run(first, team);
      const Value wanted = code_.define(dtype_, first, " + ", own_team);
      team.is_active = code_.define(DType::Bool, wanted, " < ", runs).text;
      write_run(code_.define(dtype_, team.is_active, " ? ", wanted, " : ", runs, " - 1"), team);
    });
  }

  // Writes all but the innermost block, and returns that.
  const loops::Block& enter_run(ElementWriter& elements, const Value& run) const {
    elements.set_variables(variables_, run);
    const loops::Block* block = nest_.blocks.data();
    for (const Id map : maps_) elements.write_block(*std::exchange(block, &nest_.body(map)));
    return *block;
  }

  void write_run(const Value& run, const Team& team) {
    bool must_wait = team.size > 1 && overwrites_operand();
    const loops::Block& innermost = nest_.blocks[innermost_block(nest_)];
    const auto store = [&](ElementWriter& elements, Id id) {
      if (nest_[id].kind == Kind::Alloc) return;
      // The other members may not have loaded the old element yet.
      if (std::ranges::count(innermost.statements, id) > 0 && std::exchange(must_wait, false))
        kernel_.barrier();
      // Every run stores a loop's common carries.
      const bool is_common = !maps_.empty() && !nest_.is_ordered &&
                             nest_[id].operands.size() == 2 && position_of(nest_, id).is_constant();
      write_store(elements, id, is_common ? concat(run, " == 0") : "");
    };
    ElementWriter elements(kernel_, nest_, team, store);
    elements.write_block(enter_run(elements, run));
  }

  void write_wide_runs(const Value& first) {
    struct Vector {
      std::string name;
      std::string in_memory;
    };
    std::map<Id, Vector> vectors;
    Value lane;
    const auto element = [&](Id id) { return concat(vectors.at(id).name, ".e[", lane, ']'); };
    const auto store = [&](ElementWriter& elements, Id id) {
      if (!vectors.contains(id)) return write_store(elements, id, "");
      code_.assign({element(id)}, elements.value(nest_[id].operands[1]));
    };
    ElementWriter elements(kernel_, nest_, {}, store);
    const loops::Block& body = enter_run(elements, first);
    for (const Id id : body.statements) {
      if (!is_wide(nest_, id, spread_.width)) continue;
      const bool is_store = nest_[id].kind == Kind::Store;
      const std::string type = wide_type(kernel_.module(), nest_[id].dtype, spread_.width);
      std::int64_t& alignment = kernel_.device_plan().buffers[nest_[id].buffer].alignment;
      alignment = std::max<std::int64_t>(alignment,
                                         std::int64_t{spread_.width} * item_size(nest_[id].dtype));
      const Vector& vector = vectors[id] = {
          code_.fresh_name("wide"),
          concat("*(", is_store ? "" : "const ", kernel_.module().spelling().global_pointer, type,
                 "*)(", kernel_.pointer(kernel_.home(nest_[id].buffer, is_store), nest_[id].dtype),
                 " + ", elements.position(position_of(nest_, id)), ')')};
      code_.line(type, ' ', vector.name, is_store ? "" : " = " + vector.in_memory, ';');
    }
    const Value start = elements.index(body.variables[0]);
    kernel_.unroll();
    code_.count(DType::Int32, "0", concat(spread_.width), "1", [&](const Value& index) {
      lane = index;
      elements.set(body.variables[0], code_.define(start.dtype, start, " + ", lane));
      for (const auto& [id, vector] : vectors) {
        if (nest_[id].kind == Kind::Load)
          elements.set(id, code_.define(nest_[id].dtype, element(id)));
      }
      elements.write_block(body);
    });
    for (const auto& [id, vector] : vectors) {
      if (nest_[id].kind == Kind::Store) code_.assign({vector.in_memory}, {vector.name});
    }
  }

  void write_store(ElementWriter& elements, Id id, std::string condition) {
    const loops::Statement& store = nest_[id];
    const Place place = kernel_.place(store.buffer, true);
    const Team& team = elements.team();
    if (store.operands.size() > 2)
      condition = both(condition, elements.value(store.operands[2]).text);
    if (team.size > 1 && elements.is_whole_team() && place.space != Space::Register)
      condition = both(condition, concat(team.member, " == 0"));
    if (has_pauses(nest_)) condition = both(condition, StripWriter::is_running());
    const std::string position = elements.index(store.operands[0]).text;
    const Value value = elements.value(store.operands[1]);
    const graph::Combine combine = store.combines[0];
    code_.when(both(condition, team.is_active), [&] {
      if (combine == graph::Combine::Replace) {
        kernel_.store(place, position, value);
      } else if (nest_.is_ordered && !is_in_turn_) {
        kernel_.combine_atomically(place, position, combine, value);
      } else {
        const Value old = kernel_.load(place, store.dtype, position);
        kernel_.store(place, position, kernel_.arithmetic().combine(combine, old, value));
      }
    });
  }

  bool stores_in_register() {
    return std::ranges::any_of(find_all(nest_, Kind::Store), [&](Id store) {
      return kernel_.place(nest_[store].buffer, true).space == Space::Register;
    });
  }

  bool overwrites_operand() {
    const DevicePlan& device_plan = kernel_.device_plan();
    const std::vector<Id> loads = find_all(nest_, Kind::Load);
    return std::ranges::any_of(find_all(nest_, Kind::Store), [&](Id store) {
      const BufferId written = nest_[store].buffer;
      const auto reads_it = [&](Id load) {
        return device_plan.owner(nest_[load].buffer) == device_plan.owner(written);
      };
      return kernel_.place(written, true).space != Space::Register &&
             std::ranges::any_of(loads, reads_it);
    });
  }

  KernelWriter& kernel_;
  Code& code_;
  const Nest& nest_;
  const Spread& spread_;
  const Blocks& blocks_;
  std::vector<Id> maps_;
  std::vector<Id> variables_;
  std::int64_t runs_;
  DType dtype_;
  bool is_in_turn_;
};

}  // namespace

std::int64_t blocks_needed(const Nest& nest, const Spread& spread, int threads) {
  return std::max<std::int64_t>(divide_rounding_up(turns_of(nest, spread), threads / spread.team),
                                1);
}

void write_nest(KernelWriter& kernel, const Nest& nest, const Spread& spread,
                const Blocks& blocks) {
  NestWriter(kernel, nest, spread, blocks).write();
}

}  // namespace frit::gpu
