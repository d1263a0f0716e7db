#include "graph/attributes.h"

#include "base/fail.h"

namespace frit::graph {

Error Failure::error(std::int64_t fault) const {
  std::string text = message;
  if (const auto hole = text.find("{}"); hole != std::string::npos) {
    text.replace(hole, 2, concat(fault));
  }
  return {kind, text};
}

attribute::Window::Window(const Dims& starts, const Dims& steps) : starts_then_steps_(starts) {
  ensure(starts.size() == steps.size(), "a window needs a start and a step for each axis");
  starts_then_steps_.append(steps.begin(), steps.end());
}

Dims attribute::Window::starts() const {
  return {starts_then_steps_.begin(), starts_then_steps_.begin() + rank()};
}

Dims attribute::Window::steps() const {
  return {starts_then_steps_.begin() + rank(), starts_then_steps_.end()};
}

Attributes::Attributes(Variant&& value) noexcept : value_(std::move(value)) {}

Attributes& Attributes::operator=(const Attributes& other) {
  if (this != &other) value_ = other.value_;
  return *this;
}

Attributes& Attributes::operator=(Attributes&& other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

void Attributes::take(Attributes& other) noexcept {
  std::construct_at(&value_, std::move(other.value_));
}

void Attributes::destroy() noexcept { std::destroy_at(&value_); }

void Attributes::fail_missing() {
  internal_error("an operation was asked for an attribute that it does not have");
}

}  // namespace frit::graph
