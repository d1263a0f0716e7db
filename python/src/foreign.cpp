#include "foreign.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "binding.h"
#include "frit/random.h"
#include "stable_abi.h"
#include "trace_scope.h"

namespace frit::python {
namespace {

// A list of what `note_labels` has kept, or null.
thread_local PyObject* noted = nullptr;

bool defines_array_protocol(nb::handle type) {
  static const std::array names = {PyUnicode_InternFromString("__array__"),
                                   PyUnicode_InternFromString("__dlpack__"),
                                   PyUnicode_InternFromString("__array_interface__"),
                                   PyUnicode_InternFromString("__cuda_array_interface__")};
  const nb::object attributes = class_attributes(type);
  return std::ranges::any_of(
      names, [&](PyObject* name) { return PySequence_Contains(attributes.ptr(), name) == 1; });
}

bool has_array_protocol(PyTypeObject* type) {
  // A class that was not made at run time never changes and is never freed.
  static auto& known = *new std::unordered_map<const PyTypeObject*, bool>();
  if (const auto found = known.find(type); found != known.end()) return found->second;
  const auto is_source = [](PyObject* base) {
    return has_array_protocol(reinterpret_cast<PyTypeObject*>(base));
  };
  const bool answer =
      defines_array_protocol(reinterpret_cast<PyObject*>(type)) ||
      std::ranges::any_of(tuple_items(slot_of<PyObject*>(type, Py_tp_bases)), is_source);
  if ((PyType_GetFlags(type) & Py_TPFLAGS_HEAPTYPE) == 0) known[type] = answer;
  return answer;
}

void check(const char* module, const char* function, std::string_view operation,
           std::span<const nb::object> inputs) {
  if (std::ranges::none_of(inputs, may_mean_more)) return;
  nb::list listed;
  for (const nb::object& input : inputs) listed.append(input);
  python_helper(module, function)(nb::str(operation.data(), operation.size()), listed);
}

}  // namespace

bool offers_array(nb::handle object) {
  if (as_handle(object) != nullptr || is_plain_number(object) || PyUnicode_Check(object.ptr()) ||
      PyBytes_Check(object.ptr())) {
    return false;
  }
  return has_array_protocol(Py_TYPE(object.ptr())) && !nb::isinstance<random::Key>(object);
}

bool may_mean_more(nb::handle object) {
  return offers_array(object) && !is_plain_numpy_value(object);
}

void require_only_elements(nb::handle object) {
  if (may_mean_more(object)) python_helper("_foreign", "require_only_elements")(object);
}

void require_same_labels(std::string_view operation, std::span<const nb::object> inputs) {
  check("_labels", "require_same_labels", operation, inputs);
}

void require_same_labels(std::string_view operation, std::span<PyObject* const> arguments) {
  std::vector<nb::object> foreign;
  for (const nb::handle each : arguments) {
    if (each.is_valid() && may_mean_more(each)) foreign.push_back(nb::borrow(each));
  }
  if (foreign.size() > 1) require_same_labels(operation, foreign);
}

void require_replaceable(std::string_view operation, std::span<const nb::object> inputs) {
  check("_foreign", "require_replaceable", operation, inputs);
}

void note_labels(nb::handle object) {
  if (TraceScope::innermost_id() == 0 || !may_mean_more(object)) return;
  if (noted == nullptr) noted = nb::list().release().ptr();
  python_helper("_labels", "admit")("a traced function", nb::handle(noted), object, false);
}

void forget_labels() { Py_CLEAR(noted); }

}  // namespace frit::python
