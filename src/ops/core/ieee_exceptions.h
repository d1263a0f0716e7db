#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "frit/array.h"

namespace frit::ops {

/// In the order in which NumPy reports them.
enum class IeeeException : std::uint8_t { DivideByZero, Overflow, Underflow, Invalid };
inline constexpr int kIeeeExceptionCount = 4;

struct Signal {
  IeeeException exception;
  /// The name of the step that gives it.
  std::string operation;
  /// A Bool array, of which any element may be true.
  Array is_raised;
};

/// The exceptions that the steps behind `result` may signal, among those that are `wanted`. Only
/// nodes after the serial `since` count. A composed function may pass through infinity or NaN on
/// purpose, so an exception counts only where the result shows it.
std::vector<Signal> signals_behind(const Array& result, std::uint64_t since,
                                   const std::array<bool, kIeeeExceptionCount>& wanted);

}  // namespace frit::ops
