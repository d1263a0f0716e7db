#include "trace_scope.h"

#include <algorithm>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "graph/node.h"

namespace frit::python {

constinit thread_local TraceScope* TraceScope::innermost_ = nullptr;

TraceScope::TraceScope(std::string name, StandIn stand_in, Writes writes)
    : name_(std::move(name)),
      stand_in_(std::move(stand_in)),
      id_(graph::next_serial()),
      enclosing_(std::exchange(innermost_, this)),
      shared_(enclosing_ != nullptr ? enclosing_->shared_ : std::make_shared<Shared>()),
      first_refusal_(shared_->refusals.size()),
      writes_(writes) {}

TraceScope::~TraceScope() {
  innermost_ = enclosing_;
  if (innermost_ == nullptr) forget_labels();
}

void TraceScope::note_refusal(nb::handle exception) {
  if (innermost_ != nullptr) innermost_->shared_->refusals.push_back(nb::borrow(exception));
}

void TraceScope::raise_swallowed_refusal() const {
  for (std::size_t i = first_refusal_; i < shared_->refusals.size(); ++i) {
    const nb::object exception = shared_->refusals[i];
    python_helper("_callers", "raise_if_swallowed")(exception);
  }
  forget_refusals();
}

void TraceScope::forget_refusals() const { shared_->refusals.resize(first_refusal_); }

void TraceScope::add_argument(nb::handle argument, nb::handle stand_in) {
  innermost_->arguments_.push_back({nb::borrow(argument), nb::borrow(stand_in)});
}

TraceScope::OutsideRead TraceScope::outside_read(nb::handle stand_in) {
  const auto found = std::ranges::find_if(
      innermost_->arguments_, [&](const Argument& each) { return each.stand_in.is(stand_in); });
  return found != innermost_->arguments_.end() ? found->read : OutsideRead::Never;
}

void TraceScope::note_read(Handle& array, std::uint64_t made_in) {
  for (TraceScope* scope = innermost_; scope != nullptr && scope->id_ > made_in;
       scope = scope->enclosing_) {
    for (Argument& each : scope->arguments_) {
      const OutsideRead now = as_handle(each.stand_in)->was_written() ? OutsideRead::AfterUpdate
                                                                      : OutsideRead::BeforeUpdate;
      if (each.read < now && array.overlaps(*as_handle(each.given))) each.read = now;
    }
  }
}

Array TraceScope::capture(Handle& root, std::uint64_t made_in) {
  SmallVector<TraceScope*, 4> crossed;
  const Array* updated = nullptr;
  for (TraceScope* scope = innermost_; scope != nullptr && scope->id_ > made_in;) {
    if (const auto found = scope->update_positions_.find(&root);
        found != scope->update_positions_.end()) {
      updated = &scope->updates_[found->second].value;
      break;
    }
    if (scope->stand_in_) crossed.push_back(scope);
    scope = scope->enclosing_;
  }
  Array value = updated != nullptr ? *updated : root.own_value();
  for (; !crossed.empty(); crossed.pop_back()) {
    TraceScope& scope = *crossed.back();
    if (!scope.positions_.contains(&root)) {
      scope.captures_.push_back({nb::borrow(root.object()), value, scope.stand_in_(value)});
      scope.positions_[&root] = scope.captures_.size() - 1;
    }
    value = scope.captures_[scope.positions_[&root]].stand_in;
  }
  return value;
}

void TraceScope::update(Handle& root, Array value) {
  TraceScope& scope = *innermost_;
  const auto [place, is_new] = scope.update_positions_.try_emplace(&root, scope.updates_.size());
  if (is_new) {
    scope.updates_.push_back({nb::borrow(root.object()), std::move(value)});
  } else {
    scope.updates_[place->second].value = std::move(value);
  }
}

bool TraceScope::accepts_write(Handle& array) {
  return !is_captured(array) || innermost_->writes_ == Writes::Keep;
}

void TraceScope::guard_writes(nb::object guard) {
  innermost_->shared_->write_guard = std::move(guard);
}

void TraceScope::require_writable(Handle& array) {
  if (!accepts_write(array)) refuse_write(array.type());
  const nb::object& guard = innermost_->shared_->write_guard;
  if (guard.is_valid()) guard(array.root().object());
}

bool TraceScope::is_followed(const Array& array) {
  const graph::Node& node = *array.node();
  if (node.trace == 0 || node.abstract) return false;
  // A trace's own scope is the first that was opened after it.
  const TraceScope* own = nullptr;
  for (const TraceScope* scope = innermost_; scope != nullptr && scope->id_ > node.trace;) {
    own = std::exchange(scope, scope->enclosing_);
  }
  return own != nullptr && !own->stand_in_;
}

void TraceScope::refuse_write(const Type& type) {
  fail(ErrorKind::Tracer, innermost_->name_, ": the traced function updates a ", type,
       " array that it has captured from outside. Pass the array in as an argument or a carry, or "
       "update a copy");
}

}  // namespace frit::python
