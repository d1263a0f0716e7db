#pragma once

#include "frit/flat.h"
#include "graph/trace.h"
#include "transforms/autodiff/expression.h"

/// Between the public arrays and the nodes that transformations work on.
namespace frit::transforms {

using flat::Arrays;
using flat::ArraySpan;

/// A complex array gives two nodes, its parts.
NodeList nodes_of(ArraySpan arrays);

/// Arrays of the nodes, each weak if its model is a weak scalar still. A complex model takes a
/// pair, or two nodes.
Arrays arrays_like(ArraySpan models, NodeSpan nodes);

/// As in JAX, a complex cotangent is the conjugate of the number whose parts are the cotangents of
/// the value's parts. So a holomorphic function multiplies it by its derivative.
Arrays conjugated(ArraySpan arrays);

/// A parameter with the type of each array. Errors name them, as those of `caller`.
Arrays parameters_like(graph::Trace& trace, ArraySpan arrays, std::string_view caller,
                       const flat::LeafName& name);

/// Such a name, or none for a late leaf of a large tree: finding a path takes a walk.
std::string parameter_name(std::string_view caller, const flat::LeafName& name, std::size_t leaf);

/// A function, traced on parameters that are like `models`.
struct Traced {
  graph::Closure closure;
  /// These belong to the closed trace, and serve only as models.
  Arrays results;

  Traced(const flat::Function& function, ArraySpan models, std::string_view caller = {},
         const flat::LeafName& name = {});
};

/// While NaNs are being debugged, and outside any trace, computes the nodes and raises their
/// errors.
void raise_nans(NodeSpan nodes);

/// A scalar as a Bool, true unless it is zero. `what` starts the error for any other array.
NodePtr as_flag(std::string_view what, const Array& value);

/// Whether a weak scalar of one dtype turns into the other when they meet.
bool absorbs(DType strong, DType weak);

/// `value` as an array of `type`, if it is one or is a weak scalar that can become one.
std::optional<Array> as_type(const Array& value, const Type& type);

}  // namespace frit::transforms
