#pragma once

#include <limits>

#include "base/fail.h"
#include "frit/autodiff.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "transforms/recorded.h"

/// Short spellings for the formulas of iterative solvers.
namespace frit::solvers {

using flat::Arrays;
using flat::ArraySpan;
using transforms::Recorded;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// For the messages of the transformations that a solver uses.
std::string leaf_name(std::size_t leaf);

double epsilon(const Array& x);

/// Scalars that are not weak, as a loop's carries must be. A real one has the precision of `model`.
Array real_like(const Array& model, const Array& value);
Array integer(std::int64_t value);
Array flag(bool value);

/// Integers become float64, and floats of 16 bits float32.
Array as_inexact(const Array& x);
/// The same, but a complex array is a type error.
Array as_real(std::string_view operation, const Array& x);
/// What the user's function has returned, in the type that it must have.
Array conformed(std::string_view operation, const Array& result, const Type& type);

/// sum(conj(x) * y)
Array inner_product(const Array& x, const Array& y);
Array squared_length(const Array& x);
inline Array length(const Array& x) { return sqrt(squared_length(x)); }

/// Reading and replacing a row whose position is known to be in range.
Array row_at(const Array& x, const Array& position);
Array with_row(const Array& x, const Array& position, const Array& row);

/// `x`, but NaN, with a derivative of NaN, unless the scalar `is_valid` holds.
Array nan_unless(const Array& is_valid, const Array& x);
/// `x`, or a value error where `is_wrong`: at once if that is known.
Array refuse_if(const Array& is_wrong, const Array& x, const std::string& message);

template <class Tree>
Tree either(const Array& condition, const Tree& if_true, const Tree& if_false) {
  return tree_map([&](const Array& x, const Array& y) { return where(condition, x, y); }, if_true,
                  if_false);
}

/// `with_own_numbers_fixed`, for a tree.
template <class Compute>
auto as_one_program(const Compute& compute) {
  std::optional<decltype(compute())> result;
  const Arrays leaves =
      transforms::with_own_numbers_fixed([&] { return tree_leaves(result.emplace(compute())); });
  return with_leaves(*result, leaves);
}

// These take a function of one array.
using Function = FunctionRef<Array(const Array&)>;
/// The value, then the derivative with the value's axes and then those of `x`.
std::pair<Array, Array> value_and_jacobian(Function function, const Array& x);
std::pair<Array, Array> value_and_gradient(Function function, const Array& x);
/// The transpose of the derivative at `x`, applied to `cotangent`.
Array pulled_back(Function function, const Array& x, const Array& cotangent);
/// The function of each row of all the arrays.
Array for_each_row(const Recorded& function, const Arrays& arguments);

}  // namespace frit::solvers
