#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace frit {

/// What went wrong. Python sees the exception that NumPy raises for the same mistake.
enum class ErrorKind : std::uint8_t {
  Value,
  Type,
  Index,
  Axis,
  Overflow,
  ZeroDivision,
  FloatingPoint,  ///< An exception of IEEE 754 that the user has asked to have raised.
  Memory,
  LinearAlgebra,
  NotANumber,  ///< A result holds a NaN that was made under `DebugNans`.
  Raised,      ///< The traced program's own error. A front end gives the message its meaning.
  Tracer,      ///< A value was asked of an array that is only being traced.
  Device,      ///< A device or a library is missing or has failed.
  Internal,    ///< A bug in frit.
};

/// Everything that frit throws. Existing arrays keep their values afterwards.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace frit
