#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "binding.h"
#include "tracing/argument_updates.h"
#include "tracing/recorded_once.h"

namespace frit::python {
namespace {

std::vector<MappedAxis> axes_for(const ArrayTrees& trees, ObjectSpan axes,
                                 const std::string& what) {
  std::vector<MappedAxis> found;
  for (const nb::object& axis : trees.match_prefix(axes, what)) {
    int number = 0;
    if (!axis.is_none() && (PyBool_Check(axis.ptr()) || !nb::try_cast(axis, number))) {
      fail(ErrorKind::Type, what, " must hold ints and None, not ", nb::repr(axis).c_str());
    }
    found.push_back(axis.is_none() ? MappedAxis() : number);
  }
  return found;
}

nb::object vmap(const nb::object& function, const nb::tuple& trees,
                const std::vector<std::string>& names, const nb::tuple& in_axes,
                const Anything& out_axes, std::optional<std::int64_t> axis_size) {
  const ArrayTrees arguments(items_of(trees), names);
  ArgumentUpdates updates("vmap", arguments);
  std::optional<ArrayTrees> result;
  flat::Mapped problem{.arguments = arguments.arrays(),
                       .in_axes = axes_for(arguments, items_of(in_axes), "vmap: in_axes"),
                       .argument_name = arguments.namer(),
                       .size = axis_size};
  problem.function = [&](ArraySpan members) {
    std::size_t count = 0;
    const Arrays outputs =
        record_once("vmap", function, arguments.others(), [&](nb::handle rewritten) {
          result.emplace(
              call_with(rewritten, updates.enter(members, Numbers::Keep, problem.in_axes)),
              "result");
          Arrays arrays = result->arrays();
          count = arrays.size();
          updates.leave(arrays);
          return arrays;
        });
    const nb::object axes = nb::borrow(out_axes);
    flat::MappedResults traced{outputs, axes_for(*result, {&axes, 1}, "vmap: out_axes")};
    for (const std::optional<std::size_t> place : updates.places())
      traced.out_axes.push_back(place ? problem.in_axes[*place] : 0);
    traced.name = [&, count](std::size_t i) {
      if (i < count) return result->name(i);
      const std::optional<std::size_t> place = updates.places()[i - count];
      return place ? "the update of " + arguments.name(*place) : "a new item";
    };
    return traced;
  };
  Arrays arrays = flat::vmap(problem);
  updates.finish(arrays);
  return result->build(arrays)[0];
}

}  // namespace

void bind_vmap(nb::module_& module) {
  module.def("_vmap", vmap, "f"_a, "trees"_a, "names"_a, "in_axes"_a, "out_axes"_a.none(),
             "axis_size"_a.none());
}

}  // namespace frit::python
