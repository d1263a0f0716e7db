#pragma once

#include <optional>
#include <string_view>

#include "transforms/arrays.h"
#include "transforms/autodiff/carry_ranges.h"

namespace frit::transforms {

/// Whether one weak scalar needs a type that the other's cannot stand for.
inline bool is_wider_number(const Array& x, const Array& other) {
  return !absorbs(other.dtype(), x.dtype()) ||
         (x.dtype() == DType::UInt64 && other.dtype() == DType::Int64);
}

/// The types of a loop's carries, which settle as its body is traced.
class CarryTypes {
 public:
  /// The loop takes at most `steps` steps.
  CarryTypes(std::string_view caller, const flat::Carries& carries, long double steps)
      : caller_(caller),
        given_(carries),
        models_(carries.initial),
        ranges_(carries.initial, steps) {}

  /// Arrays that have the carries' types.
  const Arrays& models() const { return models_; }
  /// A parameter for each.
  Arrays parameters(graph::Trace& trace);
  /// The initial carries, with those types.
  NodeList initial() const;
  /// The carries after the loop.
  Arrays results(NodeSpan nodes) const;

  /// The body's results as the next carries. Returns nothing if a weak carry has changed its type
  /// to suit them, or has left its range, so that the body must be traced again. Raises for any
  /// other difference.
  std::optional<NodeList> accept(ArraySpan results);

 private:
  bool should_follow(std::size_t i, const Array& result) const;
  [[noreturn]] void fail_changed(std::size_t i, const Type& type) const;

  std::string_view caller_;
  const flat::Carries& given_;
  Arrays models_;
  CarryRanges ranges_;
};

}  // namespace frit::transforms
