#pragma once

#include "graph/node.h"
#include "handle.h"

namespace frit::python {

/// Takes an array's value out while a compiled call updates it, so that the caller holds the only
/// reference and the call can reuse the buffer. Another thread that uses the array meanwhile waits.
/// This thread, and a forked child, get an error.
class Loan {
 public:
  /// `value` is the caller's reference to what it read from `array`, and must outlive the loan.
  /// Nothing is lent if the array is a view, shares its memory, or has changed since.
  Loan(Handle& array, const graph::NodePtr& value);
  /// Puts `value` back, unless the loan was repaid, and gives waiting threads their turn.
  ~Loan();
  Loan(Loan&& other) noexcept;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  Loan& operator=(Loan&&) = delete;

  bool is_open() const { return is_open_; }

  /// Ends an open loan with the array's new value, which has its type and device and no late error.
  /// This is the write. Repay every loan of a call before using any of the arrays.
  void repay(graph::NodePtr updated);

 private:
  void close(graph::NodePtr value);

  /// Null if nothing was lent.
  Handle* root_ = nullptr;
  const graph::NodePtr* value_;
  bool is_open_ = false;
};

}  // namespace frit::python
