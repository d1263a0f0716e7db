#pragma once

#include "immediate/formula.h"

/// The immediate path as Python meets it. The commonest operations on computed arrays read and
/// write the elements where they lie, and make no node for an operand or a view. Each gives an
/// invalid object or false, with nothing changed, where the operation has to be recorded.
namespace frit::python::immediate {

using Binary = Array (*)(const Array&, const Array&);

nb::object apply(Formulas& formulas, Array (*function)(const Array&), nb::handle x);
nb::object apply(Formulas& formulas, Binary function, nb::handle x, nb::handle y);
bool apply_in_place(Formulas& formulas, Binary function, Handle& x, nb::handle y);

/// `x @ y`, for vectors and matrices.
nb::object product(nb::handle x, nb::handle y);

/// For a subscript of integers, slices, None and `...`.
nb::object get_item(Handle& x, nb::handle key);
bool set_item(Handle& x, nb::handle key, nb::handle value);
nb::object transposed(Handle& x);

/// The elements of a small view of a computed array, or null.
std::shared_ptr<graph::Node> copy_of(Handle& view);

/// A new array of this shape, whose parts `fill` writes.
nb::object make_result(DType dtype, const Region& shape, bool is_placed,
                       FunctionRef<void(const std::array<std::byte*, 2>&)> fill);
/// Whether results may be computed that nothing records: no NaN or exception is being looked for.
bool is_unwatched();

}  // namespace frit::python::immediate
