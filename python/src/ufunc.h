#pragma once

#include <initializer_list>
#include <vector>

#include "immediate/formula.h"

namespace frit::python {

/// A function of one or two arrays, which Python sees as NumPy's universal functions are seen.
struct Ufunc {
  using Unary = Array (*)(const Array&);
  using Binary = Array (*)(const Array&, const Array&);

  /// NumPy's or SciPy's name comes first. Others, such as the array API standard's, may follow.
  Ufunc(std::initializer_list<const char*> names, Unary unary, const char* doc)
      : names(names), unary(unary), doc(doc) {}
  Ufunc(std::initializer_list<const char*> names, Binary binary, const char* doc)
      : names(names), binary(binary), doc(doc) {}

  std::size_t arity() const { return unary != nullptr ? 1 : 2; }

  std::vector<const char*> names;
  Unary unary = nullptr;
  Binary binary = nullptr;
  const char* doc;
  mutable Formulas formulas;
};

/// Binds the class, and `Array.__array_ufunc__`.
void bind_ufunc_class(nb::module_& module);

/// Adds the functions to `module`, and makes NumPy's functions of those names use them.
void def_ufuncs(nb::module_& module, std::initializer_list<Ufunc> ufuncs);

}  // namespace frit::python
