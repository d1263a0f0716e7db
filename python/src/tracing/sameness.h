#pragma once

#include <nanobind/nanobind.h>

/// When a trace that was made for one object serves another.
namespace frit::python {

namespace nb = nanobind;

bool is_same_value_of_one_type(nb::handle first, nb::handle second);

/// Equal, and not to be told apart as 1 and 1.0 or 0.0 and -0.0 are, at any depth.
inline bool is_same_value(nb::handle first, nb::handle second) {
  return first.is(second) ||
         (first.type().is(second.type()) && is_same_value_of_one_type(first, second));
}

/// Recognises one object, without keeping it alive if Python allows that.
class Identity {
 public:
  Identity() = default;
  /// `on_death` is a callback for the weak reference.
  explicit Identity(nb::handle object, nb::handle on_death = {});

  bool is(nb::handle object) const { return object.ptr() == address_ && !is_dead(); }
  bool is_dead() const {
    return is_weak_ && nb::steal(PyObject_CallNoArgs(held_.ptr())).ptr() != address_;
  }
  /// For the garbage collector.
  nb::handle held() const { return held_; }

 private:
  nb::object held_;
  PyObject* address_ = nullptr;
  bool is_weak_ = false;
};

}  // namespace frit::python
