#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "graph/program.h"
#include "immediate/elements.h"
#include "math/element_loop.h"

namespace frit::python {

/// Enough for the elementary functions of complex numbers. The scratch after these is for others.
inline constexpr std::size_t kMostSlots = 128;

/// An elementwise function on operands of given dtypes, as a few native loops. It is learnt by
/// tracing the function, so promotion and meaning have no second definition.
class Formula {
 public:
  using Function = FunctionRef<Array(const Array&, const Array&)>;

  /// Null if the function is more than some elementwise steps, or checks or refuses its operands.
  static std::unique_ptr<Formula> learn(Function function, const Elements& x, const Elements& y);

  DType dtype() const { return dtype_; }

  /// Writes the parts of the result, each dense and of the shape of `result`. They overlap nothing.
  void run(const Elements& x, const Elements& y, const Region& result,
           const std::array<std::byte*, 2>& parts) const;

 private:
  static constexpr std::size_t kOperandSlots = 4;

  /// The slots are the parts of x and of y, and then one for each step.
  struct Step {
    /// Null for a constant.
    math::ElementLoop loop = nullptr;
    Bits constant = 0;
    int width = 0;
    SmallVector<std::uint8_t, 4> operands;
  };

  bool append(const graph::Program& program, std::span<const std::uint8_t> input_slots);
  void run_on_numbers(const Elements& x, const Elements& y,
                      const std::array<std::byte*, 2>& parts) const;

  DType dtype_ = DType::Bool;
  std::vector<Step> steps_;
  SmallVector<std::uint8_t, 2> outputs_;
  std::array<bool, kMostSlots> is_used_ = {};
};

/// The formulas of one function. They are guarded by the interpreter's lock.
class Formulas {
 public:
  const Formula* find(Formula::Function function, const Elements& x, const Elements& y) {
    const std::size_t place = (kind(x) * kKinds) + kind(y);
    if (entries_.empty() || !entries_[place].is_learnt) learn(place, function, x, y);
    return entries_[place].formula.get();
  }

 private:
  static constexpr std::size_t kKinds = std::size_t{2} * kDTypeCountInAll;

  static std::size_t kind(const Elements& x) {
    return (2 * static_cast<std::size_t>(x.dtype)) + (x.is_weak ? 1 : 0);
  }
  void learn(std::size_t place, Formula::Function function, const Elements& x, const Elements& y);

  struct Entry {
    bool is_learnt = false;
    std::shared_ptr<const Formula> formula;
  };
  std::vector<Entry> entries_;
};

/// Room for `index`'s share of temporaries of this many elements, until the next call for more.
std::byte* scratch(std::size_t index, std::int64_t elements);

}  // namespace frit::python
