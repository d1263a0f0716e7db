#pragma once

#include "graph/trace.h"
#include "transforms/autodiff/known_values.h"

namespace frit::transforms {

/// The trace of a function that is being differentiated. These nest on their thread.
class DerivativeTrace : public graph::Trace {
 public:
  DerivativeTrace();
  ~DerivativeTrace();
  DerivativeTrace(const DerivativeTrace&) = delete;
  DerivativeTrace& operator=(const DerivativeTrace&) = delete;

  /// How many are open on this thread.
  static int depth();

 private:
  friend graph::NodePtr value_at_call(const graph::NodePtr& node);

  /// That of the outermost trace serves them all.
  KnownValues values_;
};

/// An untraced node with the same value, if the caller's code is running as it is written: outside
/// any trace, or only inside those of derivatives. Otherwise null.
graph::NodePtr value_at_call(const graph::NodePtr& node);

/// Whether the node's value can be read, and a derivative that is being taken flows through it. A
/// copy of its elements would lose that derivative.
bool carries_derivative(const graph::NodePtr& node);

}  // namespace frit::transforms
