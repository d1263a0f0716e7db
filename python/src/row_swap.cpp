#include "row_swap.h"

#include "frit/indexing.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "recipe.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"

namespace frit::python {
namespace {

// The first of the two writes, for as long as no other row has been taken.
struct HalfSwap {
  const Handle* root;
  std::uint64_t writes_after;
  Recipe overwritten;
  Recipe source;
  Array old_row;
};

thread_local std::optional<HalfSwap> half_swap;

// A slice would keep the old array alive, and so make each swap copy all of it.
Array apart_from_parent(const Array& row) {
  if (row.node()->trace != 0) return row;
  return Array(graph::map_parts(row.node(), [](const graph::NodePtr& part) {
    const Storage copy = runtime::duplicate(runtime::read_on_device(part), part->type.bytes());
    return runtime::place_like(graph::stored(part->type, copy), *part);
  }));
}

}  // namespace

bool is_called_from_compiled_code() {
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return true;
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  static PyObject* const code_name = PyUnicode_InternFromString("co_code");
  static PyObject* const position_name = PyUnicode_InternFromString("f_lasti");
  const auto bytecode = nb::borrow<nb::bytes>(nb::getattr(code, code_name));
  const auto position =
      nb::cast<int>(nb::getattr(reinterpret_cast<PyObject*>(frame), position_name));
  static int assignment = 0;
  if (assignment == 0)
    assignment = nb::cast<int>(nb::module_::import_("opcode").attr("opmap")["STORE_SUBSCR"]);
  return static_cast<unsigned char>(bytecode.c_str()[position]) != assignment;
}

void note_row_taken() { half_swap.reset(); }

Array row_to_write(Handle& array, std::int64_t row, Handle& source) {
  const std::optional<HalfSwap> first = std::exchange(half_swap, std::nullopt);
  if (!is_called_from_compiled_code()) return source.read();
  const nb::object view = array.view([&](const Array& x) { return index(x, {row}); });
  Handle& target = *as_handle(view);
  const Handle& root = array.root();
  if (first && first->root == &root && first->writes_after == root.writes() &&
      first->overwritten == source.recipe() && first->source == target.recipe()) {
    return first->old_row;
  }
  half_swap = {&root, root.writes() + 1, target.recipe(), source.recipe(),
               apart_from_parent(target.read())};
  return source.read();
}

}  // namespace frit::python
