#pragma once

#include "frit/elementwise.h"
#include "ops/core/operands.h"

/// Complex functions, written in operations on floats. They choose among formulas with `where`, so
/// they vectorise, and their derivatives follow from those of the floats. For that, a formula is
/// replaced by a special value only where it has no finite result itself.
namespace frit {

/// The parts have one float dtype, and shapes that broadcast. It is in this namespace so that its
/// functions overload those of arrays.
struct Complex {
  Array real;
  Array imag;

  DType dtype() const { return real.dtype(); }
};

Complex parts_of(const Array& complex);
Array joined(const Complex& z);

/// `value`, negated if `sign` has its sign bit set.
Array flipped(const Array& value, const Array& sign);
/// abs(x), but with a slope at 0: that of the side which the zero's sign names.
inline Array unsigned_part(const Array& x) { return flipped(x, x); }

Complex where(const Array& condition, const Complex& z, const Complex& w);
inline Complex scaled(const Complex& z, const Array& factor) {
  return {z.real * factor, z.imag * factor};
}

/// A power of four that brings `z` to where its magnitude neither overflows nor is subnormal.
class SafeScale {
 public:
  explicit SafeScale(const Complex& z);

  Array factor() const;
  /// `function` of the factor, computed when recording.
  Array map(double (*function)(double)) const;

 private:
  Array is_huge_;
  Array is_tiny_;
  DType dtype_;
};

// arithmetic.cpp
Complex multiply(const Complex& z, const Complex& w);
Complex divide(const Complex& z, const Complex& w);
Complex sign(const Complex& z);
Complex sqrt(const Complex& z);
Complex power(const Complex& z, const Complex& w);
/// `power` for an exponent that is known when recording, with the same bits.
Complex power(const Complex& z, double exponent);

// elementary.cpp
Complex exp(const Complex& z);
Complex exp2(const Complex& z);
Complex expm1(const Complex& z);
Complex log(const Complex& z);
Complex log1p(const Complex& z);
Complex sinh(const Complex& z);
Complex cosh(const Complex& z);
Complex tanh(const Complex& z);
Complex asin(const Complex& z);
Complex acos(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);

}  // namespace frit
