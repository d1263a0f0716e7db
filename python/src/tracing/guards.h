#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/operation.h"
#include "tracing/sameness.h"
#include "tracing/tree.h"

namespace frit::python {

/// The objects that guards have found, one for each.
using Found = SmallVector<nb::object, 32>;

/// What must still be so outside a function for its trace to hold. Each guard takes one step from
/// the object that an earlier guard found, and checks what is there. `frit._outside` makes them.
class Guards {
 public:
  enum class Step : std::uint8_t {
    Constant,   ///< The key itself.
    Globals,    ///< The key, which is a module's dict.
    Static,     ///< The call's static argument at that position.
    Self,       ///< The source again.
    Item,       ///< Of a dict, a list, a tuple, or a class's own dict.
    Attribute,  ///< One that runs none of the user's code.
    Cell,       ///< Of a function's closure.
    Code,       ///< Of a function.
    Length,     ///< Of a container or an array.
    Referent,   ///< Of a weak reference.
    Root,       ///< The frit array that holds the source's elements.
  };
  enum class Check : std::uint8_t {
    Nothing,
    Value,
    Identity,
    Address,  ///< For `is`, on an object that other guards check by its parts.
    Same,     ///< The object that another guard found.
    Type,
    Items,      ///< A container's type, keys and values, but for those that have guards.
    Array,      ///< A frit array of one type that is no view. Its value is an input.
    Unwritten,  ///< A frit array that has been written as often as expected.
    Elements,   ///< A NumPy array's shape and dtype and, unless it is an input, its elements.
    Predicate,  ///< A Python function accepts it.
  };

  Guards() = default;
  /// Each row is (step, source, key, check, expected).
  explicit Guards(nb::handle rows);

  /// Whether all hold. If so, `found` has their objects.
  bool hold(ObjectSpan statics, Found& found) const;
  /// Whether they keep copies of the user's data.
  bool keep_copies() const { return keep_copies_; }
  int traverse(visitproc visit, void* arg) const;

 private:
  struct Guard {
    Step step;
    Check check;
    std::uint32_t source;
    nb::object key;
    nb::object expected;
    /// The key or `expected` as a number, where it is one.
    std::intptr_t position = 0;
    std::intptr_t number = 0;
    Identity identity;
    std::optional<Type> type;
  };

  static bool accepts(const Guard& guard, nb::handle object, const Found& found);

  std::vector<Guard> guards_;
  bool keep_copies_ = false;
};

/// Defines `frit._core._guards`.
void def_guards(nb::module_& module);

/// What a step finds where there is nothing.
nb::handle absent();

}  // namespace frit::python
