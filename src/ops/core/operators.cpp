#include "frit/elementwise.h"

namespace frit {
namespace {

template <Array (*kFunction)(const Array&, const Array&)>
Array keep_weak(const Array& x, const Array& y) {
  return x.weak() && y.weak() ? kFunction(x, y).with_weak(true) : kFunction(x, y);
}

}  // namespace

Array operator+(const Array& x, const Array& y) { return keep_weak<add>(x, y); }
Array operator-(const Array& x, const Array& y) { return keep_weak<subtract>(x, y); }
Array operator*(const Array& x, const Array& y) { return keep_weak<multiply>(x, y); }
Array operator/(const Array& x, const Array& y) { return keep_weak<divide>(x, y); }
Array operator%(const Array& x, const Array& y) { return keep_weak<remainder>(x, y); }
Array operator&(const Array& x, const Array& y) { return keep_weak<bitwise_and>(x, y); }
Array operator|(const Array& x, const Array& y) { return keep_weak<bitwise_or>(x, y); }
Array operator^(const Array& x, const Array& y) { return keep_weak<bitwise_xor>(x, y); }
Array operator<<(const Array& x, const Array& y) { return keep_weak<left_shift>(x, y); }
Array operator>>(const Array& x, const Array& y) { return keep_weak<right_shift>(x, y); }
Array operator==(const Array& x, const Array& y) { return keep_weak<equal>(x, y); }
Array operator!=(const Array& x, const Array& y) { return keep_weak<not_equal>(x, y); }
Array operator<(const Array& x, const Array& y) { return keep_weak<less>(x, y); }
Array operator<=(const Array& x, const Array& y) { return keep_weak<less_equal>(x, y); }
Array operator>(const Array& x, const Array& y) { return keep_weak<greater>(x, y); }
Array operator>=(const Array& x, const Array& y) { return keep_weak<greater_equal>(x, y); }
Array operator-(const Array& x) { return negative(x).with_weak(x.weak()); }
Array operator~(const Array& x) { return invert(x).with_weak(x.weak()); }
Array operator!(const Array& x) { return logical_not(x).with_weak(x.weak()); }

}  // namespace frit
