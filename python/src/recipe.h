#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "frit/indexing.h"
#include "graph/node.h"
#include "layout.h"

namespace frit::python {

/// How a view is taken from its parent: a chain of steps, such as slices, transposes and reshapes.
/// In a trace, a step may be a subscript whose integers are traced.
class Recipe {
 public:
  /// A stand-in for an array of this type. Applying frit's view functions to it leaves a chain of
  /// nodes for `extend` to read, so that no view function needs a second definition here.
  static graph::NodePtr probe(Type type);

  // The views that leave no such chain. Each checks its arguments as the function of its name does.
  static Recipe diagonal(const Type& parent, std::int64_t offset, int axis1, int axis2);
  static Recipe sliding_window_view(const Type& parent, const Shape& window, const Axes& axes);
  static Recipe as_strided(const Type& parent, const Shape& shape, const Dims& strides,
                           std::int64_t offset);
  static Recipe view_as(const Type& parent, DType dtype);

  /// Appends the chain from `probe` to `result`. Returns false if it is not made of views alone.
  [[nodiscard]] bool extend(const graph::NodePtr& probe, const graph::NodePtr& result);
  /// Appends a subscript whose arrays are integer scalars, and whose result has this shape.
  void extend(const Indices& indices, const Shape& shape);
  /// Appends the places that Gather reads at these positions in the first axes of `source`. Each
  /// axis of the positions runs along the one in `axes`, by its step.
  void extend(const Shape& source, const Indices& positions, const Dims& axes, const Dims& steps);
  /// Appends what takes a range along each axis of an array without gaps, and arranges them.
  void extend_to_box(const Shape& whole, const Layout& of_whole, const Shape& box,
                     const Layout& of_box);
  /// Appends a view of this view.
  void extend(const Recipe& inner);

  bool has_traced_positions() const;

  /// Whether the view refuses writes, as a broadcast does.
  bool is_read_only() const { return is_read_only_; }
  void make_read_only() { is_read_only_ = true; }

  Type type(Type parent) const;

  enum class TracedPositions : std::uint8_t { AsZero, Read };
  /// Turns the parent's layout into the view's. Returns false if it has none, which is when NumPy's
  /// reshape copies.
  [[nodiscard]] bool follow(const Type& parent, Layout& layout,
                            TracedPositions positions = TracedPositions::AsZero) const;

  /// Where an element of the view is in the parent, as checked Int64 scalars, if that is simple.
  std::optional<graph::Nodes> position_in(const Shape& parent, graph::Nodes position) const;

  graph::NodePtr read(graph::NodePtr parent) const;
  /// `parent`, with `value` in the place of the view.
  graph::NodePtr write(graph::NodePtr parent, graph::NodePtr value) const;

  friend bool operator==(const Recipe&, const Recipe&) = default;

 private:
  enum class Kind : std::uint8_t {
    /// `dims` is the starts, and `steps` the steps.
    Slice,
    /// `dims` is the permutation.
    Transpose,
    Reshape,
    Broadcast,
    Subscript,
    /// Slices that start at traced positions. `dims` is their axes, and `steps` their steps.
    Picks,
    /// These two keep the shape, and have none of their own.
    Real,
    Imaginary,
    /// `dims` is the offset and the two axes.
    Diagonal,
    /// `dims` is the axes, and `steps` the window's lengths.
    Windows,
    /// `dims` is the offset, and `steps` the strides, both in elements of the flat source.
    Strided,
    /// The same bytes as `dtype`.
    Reinterpret,
  };

  struct Subscript {
    Indices indices;

    bool operator==(const Subscript& other) const;
  };

  struct Step {
    Kind kind;
    Dims dims;
    Dims steps;
    Shape shape;
    DType dtype = DType::Bool;
    Subscript subscript;

    bool is_part() const { return kind == Kind::Real || kind == Kind::Imaginary; }
    friend bool operator==(const Step&, const Step&) = default;
  };

  static Recipe of_one_step(const Type& parent, Step step);
  static Recipe at_positions(const Subscript& subscript, const Shape& source,
                             TracedPositions positions);
  static bool follow(const Step& step, const Shape& shape, DType dtype, Layout& layout,
                     TracedPositions positions);
  static graph::NodePtr apply(const Step& step, graph::NodePtr x);
  static graph::NodePtr undo(const Step& step, const graph::NodePtr& source, graph::NodePtr value);

  bool append_chain(const graph::NodePtr& probe, const graph::NodePtr& result);
  void append(Step&& step);
  void append_slice(Step&& slice);
  void merge(Step&& step);

  std::vector<Step> steps_;
  bool is_read_only_ = false;
};

}  // namespace frit::python
