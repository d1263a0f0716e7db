#include "base/fail.h"
#include "binding.h"
#include "frit/indexing.h"
#include "subscript.h"

namespace frit::python {
namespace {

ArrayObject taken(const Array& x, const Array& indices, std::optional<int> axis,
                  const Anything& out, const char* mode, const std::optional<Array>& fill_value) {
  const auto how = choose<TakeMode>("take", mode, {"raise", "clip", "wrap", "fill"});
  // An empty list has no dtype of its own.
  const Array positions = indices.size() == 0 ? indices.astype(DType::Int64) : indices;
  return deliver("take", take(x, positions, axis, how, fill_value), out);
}

Array search(const Array& x, const Array& values, const char* side,
             const std::optional<Array>& sorter) {
  if (sorter && sorter->shape() != x.shape()) {
    fail(ErrorKind::Value, "searchsorted: the sorter has shape ", sorter->shape(),
         ", and the array ", x.shape());
  }
  return searchsorted(sorter ? take(x, *sorter, 0) : x, values,
                      choose<Side>("searchsorted", side, {"left", "right"}));
}

void update_at(Handle& target, const Anything& key, const Array& values, const char* operation) {
  const auto how =
      choose<Update>("at", operation, {"set", "add", "multiply", "minimum", "maximum"});
  const Indices indices = to_indices(key);
  target.update([&](const Array& x) { return update(x, indices, values, how); });
}

}  // namespace

void bind_selection(nb::module_& module) {
  def_with_method(module, "take", taken, "indices"_a, "axis"_a = nb::none(), "out"_a = nb::none(),
                  "mode"_a = "raise", nb::kw_only(), "fill_value"_a = nb::none(),
                  "Pick along an axis. For positions out of range, mode is 'raise', 'clip', "
                  "'wrap' or 'fill'.");
  module.def("take_along_axis", take_along_axis, "arr"_a, "indices"_a, "axis"_a.none() = -1,
             "Pick along an axis, with other positions for each row.");
  def_with_method(module, "nonzero", nonzero,
                  "The positions of the non-zero elements, one array for each axis.");
  def_with_method(module, "searchsorted", search, "v"_a, "side"_a = "left", "sorter"_a = nb::none(),
                  "Where each of v belongs in an ascending vector.");
  module.def("segment_sum", segment_sum, "x"_a, "ids"_a, "num_segments"_a,
             "The sum of the rows of x for each id. An id out of range is left out.");
  module.def("_update_at", update_at, "a"_a, "indices"_a.none(), "values"_a, "operation"_a);
}

}  // namespace frit::python
