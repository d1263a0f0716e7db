#include "schedule/gpu/rows_on_chip.h"

#include <algorithm>
#include <map>
#include <set>

#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {
namespace {

using loops::BufferId;
using loops::Index;
using loops::Statement;

class RowKeeper {
 public:
  RowKeeper(Nest& nest, compiler::Plan& plan, std::int64_t bytes, IsNeeded is_needed)
      : nest_(nest),
        plan_(plan),
        bytes_left_(bytes),
        is_needed_(is_needed),
        variables_(map_variables(nest)) {
    for (const Id pass : nest.blocks[innermost_block(nest)].statements) {
      if (nest[pass].kind != Kind::Reduce) continue;
      passes_.push_back(pass);
      for (const Id id : nest.body(pass).statements) {
        if (nest[id].kind == Kind::Load) last_load_[nest[id].buffer] = pass;
        if (nest[id].kind != Kind::Store) continue;
        last_store_[nest[id].buffer] = pass;
        if (!is_whole_row(place_of(id), pass)) partly_stored_.insert(nest[id].buffer);
      }
    }
  }

  void run() && {
    for (const Id pass : passes_) edit(pass);
    std::vector<Id>& run = nest_.blocks[innermost_block(nest_)].statements;
    for (const Copy& copy : copies_) {
      run.insert(run.begin(), add({.kind = Kind::Alloc,
                                   .dtype = copy.dtype,
                                   .number = copy.width,
                                   .buffer = copy.buffer}));
    }
  }

 private:
  struct Copy {
    BufferId buffer;
    DType dtype;
    std::int64_t width;
    /// The buffer whose row it holds.
    BufferId original;
    /// The last pass that loaded other elements of it than each thread's own.
    Id last_shuffled = loops::kNoId;
  };

  Id add(Statement statement) {
    nest_.statements.push_back(std::move(statement));
    return static_cast<Id>(nest_.statements.size()) - 1;
  }

  // Adds the statement to `body`.
  Id position(const Index& index, std::vector<Id>& body) {
    Statement sum{.kind = Kind::Affine, .number = index.constant};
    for (const auto& [value, factor] : index.terms) {
      sum.operands.push_back(value);
      sum.coefficients.push_back(factor);
    }
    return body.emplace_back(add(std::move(sum)));
  }

  std::optional<PlaceInRow> place_of(Id access) const {
    return place_in_row(nest_, position_of(nest_, access), variables_);
  }

  // Whether the pass goes through the whole row, in its own order.
  bool is_whole_row(const std::optional<PlaceInRow>& place, Id pass) const {
    const loops::Ids& counters = nest_.body(pass).variables;
    return place && place->width == nest_.reduced_length(pass) &&
           place->within.terms.size() == counters.size() &&
           row_width(nest_, place->within, counters) == 1;
  }

  // Statements are numbered in their order.
  static bool comes_after(const std::map<BufferId, Id>& last, BufferId buffer, Id pass) {
    const auto found = last.find(buffer);
    return found != last.end() && found->second > pass;
  }

  Copy* copy_of(BufferId buffer) {
    const auto found = std::ranges::find(copies_, buffer, &Copy::original);
    return found == copies_.end() ? nullptr : &*found;
  }

  // Null if there is no room.
  Copy* take_copy(DType dtype, std::int64_t width, Id pass) {
    for (Copy& copy : copies_) {
      if (copy.dtype == dtype && copy.width == width && copy.last_shuffled != pass &&
          !comes_after(last_load_, copy.original, pass)) {
        return &copy;
      }
    }
    if (width * item_size(dtype) > bytes_left_) return nullptr;
    bytes_left_ -= width * item_size(dtype);
    return &copies_.emplace_back(Copy{plan_.add_buffer(dtype, width), dtype, width});
  }

  // Returns whether the later passes will find the access's value in a copy.
  bool keep(Id access, Id value, Id pass, std::vector<Id>& body) {
    const BufferId buffer = nest_[access].buffer;
    const DType dtype = nest_[access].dtype;
    const std::optional<PlaceInRow> place = place_of(access);
    if (!is_whole_row(place, pass) || !comes_after(last_load_, buffer, pass) ||
        partly_stored_.contains(buffer))
      return false;
    Copy* copy = take_copy(dtype, place->width, pass);
    if (copy == nullptr) return false;
    copy->original = buffer;
    const Id at = position(place->within, body);
    body.push_back(add({.kind = Kind::Store,
                        .dtype = dtype,
                        .buffer = copy->buffer,
                        .operands = {at, value},
                        .combines = {graph::Combine::Replace}}));
    return true;
  }

  // Returns whether it now loads from a copy.
  bool redirect(Id load, Id pass, std::vector<Id>& body) {
    Copy* copy = copy_of(nest_[load].buffer);
    const std::optional<PlaceInRow> place = place_of(load);
    if (copy == nullptr || !place || place->width != copy->width ||
        nest_[load].dtype != copy->dtype)
      return false;
    if (!is_whole_row(place, pass)) copy->last_shuffled = pass;
    const Id at = position(place->within, body);
    nest_.statements[load].operands = {at};
    nest_.statements[load].buffer = copy->buffer;
    return true;
  }

  // All the loads come first, so a copy can then take another row.
  void edit(Id pass) {
    const std::vector<Id> original = nest_.body(pass).statements;
    std::vector<Id> body;
    std::vector<Id> stores;
    std::map<BufferId, Id> first_loads;
    for (const Id id : original) {
      if (nest_[id].kind == Kind::Load && !redirect(id, pass, body) &&
          is_whole_row(place_of(id), pass))
        first_loads[nest_[id].buffer] = id;
      (nest_[id].kind == Kind::Store ? stores : body).push_back(id);
    }
    for (const Id store : stores) {
      const BufferId buffer = nest_[store].buffer;
      first_loads.erase(buffer);
      if (Copy* stale = copy_of(buffer)) stale->original = compiler::kNoBuffer;
      const bool is_kept = keep(store, nest_[store].operands[1], pass, body);
      const bool is_loaded = !is_kept && comes_after(last_load_, buffer, pass);
      if (is_loaded || partly_stored_.contains(buffer) ||
          (!comes_after(last_store_, buffer, pass) && is_needed_(buffer)))
        body.push_back(store);
    }
    for (const auto& [buffer, load] : first_loads) {
      if (copy_of(buffer) == nullptr) keep(load, load, pass, body);
    }
    nest_.blocks[nest_[pass].body].statements = std::move(body);
  }

  Nest& nest_;
  compiler::Plan& plan_;
  std::int64_t bytes_left_;
  IsNeeded is_needed_;
  std::vector<Id> variables_;
  /// The Reduces of a run, and for each buffer the last of them to load it and to store it.
  std::vector<Id> passes_;
  std::map<BufferId, Id> last_load_;
  std::map<BufferId, Id> last_store_;
  /// These stay in memory, where the rest of each row is.
  std::set<BufferId> partly_stored_;
  std::vector<Copy> copies_;
};

}  // namespace

std::optional<PlaceInRow> place_in_row(const Nest& nest, const Index& position,
                                       std::span<const Id> variables) {
  PlaceInRow place{row_width(nest, position, variables), {.constant = position.constant}};
  loops::Range reach{position.constant, position.constant};
  for (const auto& [value, factor] : position.terms) {
    if (std::ranges::count(variables, value) > 0) continue;
    const auto [low, high] = nest[value].range;
    if (!nest[value].range.is_within(-place.width, place.width)) return std::nullopt;
    reach.low += factor * (factor > 0 ? low : high);
    reach.high += factor * (factor > 0 ? high : low);
    place.within.terms.push_back({value, factor});
  }
  return reach.is_within(0, place.width - 1) ? std::optional(place) : std::nullopt;
}

void keep_rows_on_chip(Nest& nest, compiler::Plan& plan, std::int64_t bytes, IsNeeded is_needed) {
  RowKeeper(nest, plan, bytes, is_needed).run();
}

}  // namespace frit::gpu
