#pragma once

#include <string>
#include <utility>

#include "base/shared_library.h"

namespace frit::cuda {

/// The status that every NVIDIA library returns, where 0 is success.
using Status = int;
inline constexpr Status kSuccess = 0;

/// A context, stream, event, module or other object of a library.
using Handle = void*;
/// A pointer into device memory, as cuBLAS and cuSOLVER take it.
using Data = void*;

/// Marks a function that older releases lack.
struct IfPresent {};

/// An entry point, which keeps its name for error messages.
template <class Signature>
class Function;

template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  Function(const SharedLibrary& library, std::string symbol) : symbol_(std::move(symbol)) {
    library.bind(address_, symbol_.c_str());
  }
  /// One of a family, whose names have a letter for the precision where `pattern` has a '?'.
  Function(const SharedLibrary& library, std::string pattern, char precision)
      : Function(library, pattern.replace(pattern.find('?'), 1, 1, precision)) {}

  Function(const SharedLibrary& library, std::string symbol, IfPresent /*tag*/)
      : symbol_(std::move(symbol)) {
    if (library.find(symbol_.c_str()) != nullptr) library.bind(address_, symbol_.c_str());
  }

  bool is_present() const { return address_ != nullptr; }
  [[nodiscard]] Result operator()(Parameters... arguments) const { return address_(arguments...); }
  const std::string& symbol() const { return symbol_; }

 private:
  std::string symbol_;
  Result (*address_)(Parameters...) = nullptr;
};

}  // namespace frit::cuda
