#include "tracing/jit_call.h"

#include <algorithm>

#include "base/fail.h"
#include "convert.h"
#include "error_state.h"
#include "foreign.h"
#include "graph/origin.h"
#include "operators.h"
#include "order.h"
#include "python_numbers.h"
#include "stable_abi.h"
#include "tracing/containers.h"

namespace frit::python {
namespace {

enum class Source : std::uint8_t {
  Mutable,
  Scalar,
  Repeat,
  StaticFloat,
  StaticSlice,
  StaticMethod,
  StaticObject
};

bool fits_in_64_bits(nb::handle integer) {
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  return overflow == 0;
}

bool is_traced(nb::handle leaf) {
  if (as_handle(leaf) != nullptr) return true;
  if (PyLong_Check(leaf.ptr())) return PyLong_CheckExact(leaf.ptr()) && fits_in_64_bits(leaf);
  return is_array_like(leaf);
}

// A frit scalar has no fixed value until it is read.
nb::object as_static(const nb::object& object) {
  const Handle* handle = as_handle(object);
  if (handle == nullptr || !handle->is_scalar()) return object;
  const Array value = to_array(object);
  refuse_lost_derivative("jit", value);
  return to_number(value);
}

}  // namespace

int Signature::traverse(visitproc visit, void* arg) const {
  const int result = arguments.traverse(visit, arg);
  return result != 0 ? result : static_trees.traverse(visit, arg);
}

Call::Call(const StaticArguments& marked, nb::handle positional, nb::handle by_keyword) {
  const Py_ssize_t count = Py_SIZE(positional.ptr());
  for (Py_ssize_t i = 0; i < count; ++i) {
    const auto is_here = [&](std::int64_t position) {
      return position == i || position == i - count;
    };
    add_argument(tuple_items(positional)[i], std::ranges::any_of(marked.positions, is_here));
  }
  if (by_keyword.is_valid()) {
    for (const auto [keyword, tree] : nb::borrow<nb::dict>(by_keyword)) {
      keywords.push_back(nb::borrow(keyword));
      add_argument(tree, PySet_Contains(marked.names.ptr(), keyword.ptr()) == 1);
    }
    for (const nb::object& keyword : keywords) add_static(keyword, 0);
  }
  if (has_foreign) require_replaceable("jit", leaves);
  if (graph::is_noting_origins()) add_word(~std::uint64_t{0});
  if (const std::uint64_t state = error_state(); state != 0) add_word(~state);
  hash = mix(hash, signature.arguments.hash());
}

void Call::add_argument(nb::handle tree, bool is_marked) {
  trees.push_back(nb::borrow(tree));
  is_static.push_back(is_marked);
  const std::size_t first = leaves.size();
  if (!is_marked) {
    if (as_handle(tree) != nullptr) {
      signature.arguments.add_leaf();
      leaves.push_back(nb::borrow(tree));
    } else {
      signature.arguments.add(tree, leaves, {.seen = &containers_seen_});
    }
    for (std::size_t leaf = first; leaf < leaves.size(); ++leaf) add_leaf(leaf);
    return;
  }
  signature.arguments.add_leaf();
  leaves.push_back(nb::borrow(tree));
  Objects parts;
  signature.static_trees.add(tree, parts);
  for (const nb::object& part : parts) add_static(as_static(part), first);
}

void Call::add_leaf(std::size_t leaf) {
  if (!is_traced(leaves[leaf])) return add_static(leaves[leaf], leaf);
  const Source source = is_mutable_array(leaves[leaf]) ? Source::Mutable : Source::Scalar;
  if (source == Source::Mutable && FirstSeen::may_repeat(leaves[leaf])) {
    if (const auto first = arrays_seen_.find(leaves[leaf])) {
      repeats.push_back({.leaf = static_cast<std::uint32_t>(leaf), .first = *first});
      return add_word(static_cast<std::uint64_t>(Source::Repeat) | (std::uint64_t{*first} << 8));
    }
    arrays_seen_.add(leaves[leaf], leaf);
  }
  has_foreign |= source == Source::Mutable && as_handle(leaves[leaf]) == nullptr;
  Array value = to_array(leaves[leaf]);
  const Type& type = value.node()->type;
  const bool is_small = value.weak() && is_small_integer(value);
  add_word(static_cast<std::uint64_t>(source) | (static_cast<std::uint64_t>(type.dtype) << 8) |
           (value.weak() ? 1U << 16 : 0U) | (is_small ? 1U << 17 : 0U) | (type.shape.size() << 24));
  for (const std::int64_t length : type.shape) add_word(length);
  // The layout decides the order "K", and which reshapes are views.
  if (source == Source::Mutable) {
    for (const std::int64_t stride : strides_taken_in(leaves[leaf], type)) add_word(stride);
  }
  inputs.push_back(
      {.leaf = static_cast<std::uint32_t>(leaf), .is_weak = value.weak(), .is_small = is_small});
  nodes.push_back(std::move(value).node());
}

void Call::add_static(const nb::object& object, std::size_t leaf) {
  // Compared by their bits, since 0.0 equals -0.0 and NaN does not equal itself.
  if (PyFloat_CheckExact(object.ptr())) {
    add_word(static_cast<std::uint64_t>(Source::StaticFloat));
    return add_word(to_bits(float_value(object)));
  }
  // Python 3.11 cannot hash a slice.
  if (PySlice_Check(object.ptr())) {
    add_word(static_cast<std::uint64_t>(Source::StaticSlice));
    for (const char* part : {"start", "stop", "step"})
      add_static(as_static(object.attr(part)), leaf);
    return;
  }
  // Each look-up makes a new bound method, and a trace must not keep its object alive.
  if (Py_TYPE(object.ptr()) == layouts.method_type) {
    add_word(static_cast<std::uint64_t>(Source::StaticMethod));
    statics.push_back(nb::borrow(layouts.method_function(object)));
    return statics.push_back(nb::borrow(layouts.method_self(object)));
  }
  const Py_hash_t object_hash = PyObject_Hash(object.ptr());
  if (object_hash == -1) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    fail(ErrorKind::Type, "jit: ", leaf_name(leaf), " is static, but its ", class_name(object),
         " cannot be hashed. Pass arrays in tuples, lists, dicts, named tuples or dataclasses, in "
         "arguments that are not static");
  }
  add_word(static_cast<std::uint64_t>(Source::StaticObject));
  add_word(object_hash);
  statics.push_back(object);
}

void Call::add_word(std::uint64_t word) {
  signature.words.push_back(word);
  hash = mix(hash, word);
}

bool Call::can_be_static(std::size_t input) const {
  const nb::object& leaf = leaves[inputs[input].leaf];
  return inputs[input].is_weak ||
         (!is_mutable_array(leaf) && (is_numpy_value(leaf) || is_integer(nodes[input]->dtype())));
}

nb::object Call::number(std::size_t input) const {
  const nb::object& leaf = leaves[inputs[input].leaf];
  if (as_handle(leaf) == nullptr || inputs[input].is_weak) return as_static(leaf);
  return numpy_dtype(nodes[input]->dtype()).attr("type")(as_static(leaf));
}

std::string Call::leaf_name(std::size_t leaf) const {
  std::vector<std::string> names;
  while (names.size() + keywords.size() < trees.size()) {
    names.push_back(concat("args[", names.size(), ']'));
  }
  for (const nb::object& keyword : keywords) names.emplace_back(nb::str(keyword).c_str());
  return signature.arguments.path(leaf, names);
}

Objects Call::containers(ObjectSpan of_trees) const {
  Objects traced;
  for (std::size_t i = 0; i < of_trees.size(); ++i) {
    if (!is_static[i]) traced.push_back(of_trees[i]);
  }
  return containers_in(traced);
}

}  // namespace frit::python
