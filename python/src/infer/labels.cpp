#include "infer/labels.h"

#include <vector>

#include "foreign.h"
#include "frit/distributions.h"

namespace frit::python {
namespace {

using distributions::Distribution;

constexpr const char* kRemembered = "_labelled";

void gather(nb::handle object, std::vector<nb::object>& found) {
  if (nb::isinstance<Distribution>(object)) {
    const nb::dict attributes = object.attr("__dict__");
    if (!attributes.contains(kRemembered)) return;
    for (const nb::handle each : attributes[kRemembered]) found.push_back(nb::borrow(each));
  } else if (!is_numpy_value(object) && offers_array(object)) {
    found.push_back(nb::borrow(object));
  }
}

std::vector<nb::object> labelled_among(PyObject** arguments, std::size_t count) {
  std::vector<nb::object> found;
  for (const nb::handle argument : std::span(arguments, count)) {
    gather(argument, found);
    if (!nb::isinstance<nb::list>(argument) && !nb::isinstance<nb::tuple>(argument)) continue;
    for (const nb::handle component : argument) {
      if (!nb::isinstance<Distribution>(component)) break;
      gather(component, found);
    }
  }
  return found;
}

}  // namespace

void SameLabels::precall(PyObject** arguments, std::size_t count,
                         nb::detail::cleanup_list* /*cleanup*/) {
  require_same_labels("distribution", labelled_among(arguments, count));
}

void SameLabels::postcall(PyObject** arguments, std::size_t count, nb::handle result) {
  if (!result.is_valid() || !nb::isinstance<Distribution>(result)) return;
  nb::list remembered;
  for (const nb::object& each : labelled_among(arguments, count)) remembered.append(each);
  if (!remembered.empty()) result.attr("__dict__")[kRemembered] = remembered;
}

}  // namespace frit::python
