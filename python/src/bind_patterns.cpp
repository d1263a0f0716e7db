#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/numbers.h"
#include "frit/placing.h"
#include "ufunc.h"

namespace frit::python {
namespace {

TakeMode to_mode(const char* name, const char* mode) {
  return choose<TakeMode>(name, mode, {"raise", "clip", "wrap"});
}

// Writes `change(target)` into one of frit's arrays, or into one of NumPy's.
void rewrite(const char* name, nb::handle target, FunctionRef<Array(const Array&)> change) {
  if (Handle* handle = as_handle(target)) return handle->update(change);
  if (!is_numpy_value(target)) {
    fail(ErrorKind::Type, name, ": updates an array in place, and cannot update a ",
         class_name(target));
  }
  deliver(name, change(to_array(target)), target);
}

constexpr std::string_view kPutName = "put";

void put_at(const ArrayLike& target, const Array& indices, const Array& values, const char* mode) {
  rewrite("put", target,
          [&](const Array& x) { return put(x, indices, values, to_mode("put", mode)); });
}

void def_masked(nb::module_& module, const char* name,
                Array (*function)(const Array&, const Array&, const Array&), const char* doc) {
  const auto call = [=](const ArrayLike& target, const Array& mask, const Array& values) {
    rewrite(name, target, [&](const Array& x) { return function(x, mask, values); });
  };
  module.def(name, call, "a"_a, "mask"_a, "values"_a, doc);
}

void put_along(const ArrayLike& target, const Array& indices, const Array& values,
               std::optional<int> axis) {
  rewrite("put_along_axis", target,
          [&](const Array& x) { return put_along_axis(x, indices, values, axis); });
}

void fill_main_diagonal(const ArrayLike& target, const Array& values, bool wraps) {
  rewrite("fill_diagonal", target, [&](const Array& x) { return fill_diagonal(x, values, wraps); });
}

void copy_to(const ArrayLike& target, const Array& source, const char* casting,
             const std::optional<Array>& mask) {
  rewrite("copyto", target, [&](const Array& x) {
    check_cast("copyto", source, x.dtype(), casting);
    Array copied = update(x, {kEllipsis}, source);
    return mask ? where(broadcast_to(*mask, x.shape()), copied, x) : copied;
  });
}

ArrayObject chosen(const Array& index, const std::vector<Array>& choices, const Anything& out,
                   const char* mode) {
  return deliver("choose", frit::choose(index, choices, to_mode("choose", mode)), out);
}

ArrayObject compressed(const Array& x, const Array& condition, std::optional<int> axis,
                       const Anything& out) {
  return deliver("compress", compress(condition, x, axis), out);
}

void def_two_results(nb::module_& module, const char* name,
                     std::pair<Array, Array> (*function)(const Array&), const char* doc) {
  const auto call = [=](const Array& x) {
    auto [first, second] = function(x);
    return std::vector{std::move(first), std::move(second)};
  };
  module.def(name, call, "x"_a, doc);
}

void def_numbers(nb::module_& module) {
  def_ufuncs(module, {
                         {{"gcd"}, gcd, "The greatest common divisor of |x1| and |x2|."},
                         {{"lcm"}, lcm, "The least common multiple of |x1| and |x2|."},
                         {{"bitwise_count"}, bitwise_count, "The number of set bits in |x|."},
                         {{"ldexp"}, ldexp, "x1 * 2 ** x2, rounded once."},
                     });
  def_two_results(module, "frexp", frexp,
                  "A fraction in [0.5, 1) or its negative, and the power of 2 that makes x of it.");
  def_two_results(module, "modf", modf, "The fraction and the whole part, with the sign of x.");
}

}  // namespace

void bind_patterns(nb::module_& module) {
  def_numbers(module);
  def_with_method(module, "choose", chosen, "choices"_a, "out"_a = nb::none(), "mode"_a = "raise",
                  "Each element from the choice that a names.");
  constexpr const char* kCompress = "The slices along an axis where a vector of conditions holds.";
  module.def(
      "compress",
      [](const Array& condition, const Array& x, std::optional<int> axis, const Anything& out) {
        return compressed(x, condition, axis, out);
      },
      "condition"_a, "a"_a, "axis"_a = nb::none(), "out"_a = nb::none(), kCompress);
  array_class().def("compress", compressed, "condition"_a, "axis"_a = nb::none(),
                    "out"_a = nb::none(), kCompress);
  module.def(
      "extract",
      [](const Array& condition, const Array& x) { return compress(ravel(condition), x); },
      "condition"_a, "arr"_a, "The elements where a condition holds, as a vector.");
  module.def("resize", resize, "a"_a, "new_shape"_a,
             "The flat array, repeated or cut short to fill a shape.");

  constexpr const char* kPut = "Set positions of the flat array, in place. The values repeat.";
  module.def("put", put_at, "a"_a, "ind"_a, "v"_a, "mode"_a = "raise", kPut);
  array_class().def("put", put_at, "indices"_a, "values"_a, "mode"_a = "raise", kPut,
                    nb::call_policy<Paired<kPutName>>());
  def_masked(module, "putmask", putmask,
             "Where the mask holds, set flat element i to value i, in place. The values repeat.");
  def_masked(module, "place", place,
             "Set the i-th element under the mask to value i, in place. The values repeat.");
  module.def("put_along_axis", put_along, "arr"_a, "indices"_a, "values"_a, "axis"_a.none(),
             "Set the elements that take_along_axis reads, in place.");
  module.def("fill_diagonal", fill_main_diagonal, "a"_a, "val"_a, "wrap"_a = false,
             "Set the main diagonal, in place. The values repeat.");
  module.def("copyto", copy_to, "dst"_a, "src"_a, "casting"_a = "same_kind", "where"_a = nb::none(),
             "Write src into dst, everywhere or where a mask holds.");
}

}  // namespace frit::python
