#include "graph/callbacks.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/locks.h"
#include "graph/build.h"

namespace frit::graph {
namespace {

// Never destroyed: programs may outlive the destructors of statics.
std::map<std::int64_t, std::weak_ptr<const Callback>>& registry() {
  static auto& instance = *new std::map<std::int64_t, std::weak_ptr<const Callback>>;
  return instance;
}

struct Registration {
  explicit Registration(Callback function) : callback(std::move(function)) {
    std::memcpy(buffer.data(), &number, sizeof number);
  }
  ~Registration() {
    const auto lock = hold(Lock::Callbacks);
    registry().erase(number);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  Callback callback;
  std::int64_t number = static_cast<std::int64_t>(next_serial()) + 1;
  Buffer buffer{sizeof number};
};

}  // namespace

NodePtr register_callback(Callback callback) {
  const auto owner = std::make_shared<Registration>(std::move(callback));
  {
    const auto lock = hold(Lock::Callbacks);
    registry()[owner->number] = std::shared_ptr<const Callback>(owner, &owner->callback);
  }
  return stored({.dtype = DType::Int64},
                {.buffer = std::shared_ptr<Buffer>(owner, &owner->buffer)});
}

std::shared_ptr<const Callback> find_callback(std::int64_t number) {
  const auto lock = hold(Lock::Callbacks);
  const auto found = registry().find(number);
  return found == registry().end() ? nullptr : found->second.lock();
}

bool calls_back(const Operation& operation) {
  if (has_body(operation.primitive)) return calls_back(operation.body());
  return operation.primitive == Primitive::Library && operation.routine == Routine::Callback;
}

bool calls_back(const Program& program) {
  return program.contains(Primitive::Library) &&
         std::ranges::any_of(program.instructions,
                             [](const Instruction& each) { return calls_back(each.operation); });
}

}  // namespace frit::graph
