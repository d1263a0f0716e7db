#pragma once

#include "base/function_ref.h"
#include "transforms/arrays.h"

namespace frit::transforms {

/// A function that has been traced once, so that a solver can call it anywhere and differentiate
/// it in whatever it closes over.
class Recorded {
 public:
  Recorded(const flat::Function& function, ArraySpan models) : traced_(function, models) {}
  /// For a function of one array.
  Recorded(const Array& model, FunctionRef<Array(const Array&)> function);

  Arrays results(ArraySpan arguments) const;
  /// The first result.
  template <class... Others>
  Array operator()(const Array& first, const Others&... others) const {
    return results(Arrays{first, others...})[0];
  }
  const Type& result_type() const { return traced_.results[0].type(); }

  /// The traced floats that it closes over.
  Arrays parameters() const;
  Recorded with_parameters(ArraySpan values) const;
  /// The same function, with no derivative in its parameters.
  Recorded detached() const;

 private:
  Traced traced_;
};

/// `compute()`, with the plain numbers that it writes made part of the code, as under `jit`. Those
/// from before the call stay arguments, so that other values compile nothing.
Arrays with_own_numbers_fixed(FunctionRef<Arrays()> compute);

}  // namespace frit::transforms
