#include "tracing/tree.h"

#include <vector>

#include "base/fail.h"
#include "base/hash.h"
#include "convert.h"
#include "frit/random.h"
#include "stable_abi.h"
#include "tracing/sameness.h"
#include "tracing/watch.h"

namespace frit::python {
namespace {

using Kind = Branch::Kind;

// Walks recurse, and a list that holds itself must not overflow the stack.
constexpr int kMaxTreeDepth = 200;

Branch open_sequence(Kind kind, nb::handle sequence, Objects& children) {
  const Py_ssize_t count = Py_SIZE(sequence.ptr());
  for (Py_ssize_t i = 0; i < count; ++i) children.push_back(nb::borrow(sequence_item(sequence, i)));
  return {.kind = kind, .count = static_cast<std::uint32_t>(count)};
}

Branch open_keys(Kind kind, nb::handle object, nb::handle keys, Objects& children) {
  Branch branch{.kind = kind, .keys = checked(PySequence_Tuple(keys.ptr()))};
  branch.count = static_cast<std::uint32_t>(Py_SIZE(branch.keys.ptr()));
  if (!PyDict_CheckExact(object.ptr())) branch.type = nb::borrow(object.type());
  const auto get = kind == Kind::Dict ? PyObject_GetItem : PyObject_GetAttr;
  for (std::size_t i = 0; i < branch.count; ++i) {
    children.push_back(checked(get(object.ptr(), tuple_items(branch.keys)[i])));
  }
  return branch;
}

// Attributes that `__post_init__` adds count too, since a copy is made without calling it.
Branch open_dataclass(nb::handle object, Objects& children) {
  Watch::open(object);
  if (!nb::hasattr(object.type(), "__slots__")) {
    return open_keys(Kind::Dataclass, object, object.attr("__dict__"), children);
  }
  nb::list names;
  for (const nb::handle field : nb::module_::import_("dataclasses").attr("fields")(object)) {
    if (nb::hasattr(object, field.attr("name"))) names.append(field.attr("name"));
  }
  return open_keys(Kind::Dataclass, object, names, children);
}

bool is_random_key(Kind kind) { return kind == Kind::Key || kind == Kind::LegacyKey; }

Branch open_random_key(const random::Key& key, Objects& children) {
  children.push_back(wrap(key.data));
  return {.kind = key.layout == random::Layout::Legacy ? Kind::LegacyKey : Kind::Key, .count = 1};
}

nb::object close_random_key(Kind kind, nb::handle words) {
  const auto layout = kind == Kind::Key ? random::Layout::Partitionable : random::Layout::Legacy;
  return nb::cast(random::wrap_key_data(to_array(words), layout));
}

Branch open_other(nb::handle object, Objects& children) {
  if (nb::isinstance<random::Key>(object)) {
    return open_random_key(nb::cast<const random::Key&>(object), children);
  }
  if (PyTuple_Check(object.ptr()) && nb::hasattr(object, "_fields")) {
    Branch branch = open_sequence(Kind::NamedTuple, object, children);
    branch.type = nb::borrow(object.type());
    return branch;
  }
  if (PyDict_Check(object.ptr())) {
    Branch branch = open_keys(Kind::Dict, object, object, children);
    branch.factory = nb::getattr(object, "default_factory", nb::handle());
    return branch;
  }
  static PyObject* const marker = PyUnicode_InternFromString("__dataclass_fields__");
  if (PyType_Check(object.ptr()) || !nb::hasattr(object, marker)) return {};
  return open_dataclass(object, children);
}

nb::object tuple_of(ObjectSpan items) {
  nb::object tuple = checked(PyTuple_New(std::ssize(items)));
  for (std::size_t i = 0; i < items.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, items[i].inc_ref().ptr());
  }
  return tuple;
}

nb::object empty_container(const Branch& branch) {
  if (branch.kind == Kind::Dataclass) {
    return nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type)).attr("__new__")(branch.type);
  }
  if (branch.factory.is_valid()) return branch.type(branch.factory);
  return branch.type.is_valid() ? branch.type() : nb::dict();
}

std::string step_text(const Branch& branch, std::size_t child) {
  if (is_random_key(branch.kind)) return "";
  if (branch.kind == Kind::NamedTuple) {
    return concat('.', nb::str(branch.type.attr("_fields")[child]).c_str());
  }
  if (branch.kind == Kind::Dataclass) return concat('.', nb::str(branch.key(child)).c_str());
  return concat('[', nb::repr(branch.key(child)).c_str(), ']');
}

std::string describe(const Branch& branch) {
  if (branch.kind == Kind::Leaf) return "a single value";
  if (is_random_key(branch.kind)) return branch.kind == Kind::Key ? "a key" : "a legacy key";
  const char* plain =
      branch.kind == Kind::Tuple ? "tuple" : (branch.kind == Kind::List ? "list" : "dict");
  const std::string name =
      branch.type.is_valid() ? nb::str(branch.type.attr("__name__")).c_str() : plain;
  if (!branch.keys.is_valid()) return concat("a ", name, " of ", branch.count);
  return concat("a ", name, " with the keys ", nb::repr(branch.keys).c_str());
}

// Where each child of `expected` is in `found`. Has fewer entries if they do not match.
std::vector<std::size_t> child_order(const Branch& expected, const Branch& found) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < expected.count; ++i) {
    const std::size_t position = expected.keys.is_valid() ? found.find(expected.key(i)) : i;
    if (position < found.count) order.push_back(position);
  }
  return order;
}

bool is_sequence(const Branch& branch) {
  return branch.kind == Kind::Tuple || branch.kind == Kind::List;
}

}  // namespace

Branch Branch::open(nb::handle object, Objects& children) {
  if (as_handle(object) != nullptr || is_plain_number(object) || object.is_none()) return {};
  if (PyTuple_CheckExact(object.ptr())) return open_sequence(Kind::Tuple, object, children);
  if (PyList_CheckExact(object.ptr())) return open_sequence(Kind::List, object, children);
  if (PyDict_CheckExact(object.ptr())) return open_keys(Kind::Dict, object, object, children);
  return is_numpy_value(object) ? Branch() : open_other(object, children);
}

nb::object Branch::close(ObjectSpan children) const {
  if (kind == Kind::Tuple) return tuple_of(children);
  if (kind == Kind::List) return checked(PySequence_List(tuple_of(children).ptr()));
  if (kind == Kind::NamedTuple) return type.attr("_make")(tuple_of(children));
  if (is_random_key(kind)) return close_random_key(kind, children[0]);
  nb::object container = empty_container(*this);
  for (std::size_t i = 0; i < count; ++i) set_child(container, key(i), children[i]);
  return container;
}

nb::object Branch::key(std::size_t child) const {
  return keys.is_valid() ? nb::borrow(tuple_items(keys)[child]) : nb::int_(child);
}

std::size_t Branch::find(nb::handle wanted) const {
  std::size_t child = 0;
  while (child < count && !key(child).equal(wanted)) ++child;
  return child;
}

void Branch::set_child(nb::handle container, nb::handle key, nb::handle child) const {
  // The generic setter also fills a frozen dataclass.
  const auto set = kind == Kind::Dataclass ? PyObject_GenericSetAttr : PyObject_SetItem;
  const int status = child.is_valid() || kind == Kind::Dataclass
                         ? set(container.ptr(), key.ptr(), child.ptr())
                         : PyObject_DelItem(container.ptr(), key.ptr());
  if (status != 0) throw nb::python_error();
}

bool Branch::operator==(const Branch& other) const {
  return kind == other.kind && count == other.count && first == other.first &&
         type.is(other.type) && factory.is(other.factory) &&
         (!keys.is_valid() || is_same_value(keys, other.keys));
}

// A position in a structure, and the walks that move it over one tree.
struct Structure::Cursor {
  const Branch* branch;
  std::size_t leaf = 0;

  // `built` is empty, or gets the container of each branch from `start` on.
  nb::object build(ObjectSpan leaves, const Branch* start, std::span<nb::object> built) {
    const Branch& here = *branch++;
    if (here.kind == Kind::Leaf) return leaves[leaf++];
    if (here.kind == Kind::Repeat) return built[here.first];
    Objects children;
    for (std::size_t i = 0; i < here.count; ++i) children.push_back(build(leaves, start, built));
    nb::object container = here.close(children);
    if (!built.empty()) built[&here - start] = container;
    return container;
  }

  void skip() {
    for (std::size_t left = 1; left > 0; --left, ++branch) {
      left += branch->count;
      if (branch->kind == Kind::Leaf) ++leaf;
    }
  }

  bool find_path(std::size_t wanted, std::string& path) {
    const Branch& here = *branch++;
    if (here.kind == Kind::Leaf) return leaf++ == wanted;
    for (std::size_t i = 0; i < here.count; ++i) {
      if (!find_path(wanted, path)) continue;
      path.insert(0, step_text(here, i));
      return true;
    }
    return false;
  }

  void match(const nb::object& tree, FunctionRef<std::string()> path, const std::string& what,
             bool as_prefix, Objects& leaves) {
    Objects children;
    const Branch found = Branch::open(tree, children);
    const Branch& here = *branch;
    if (found.kind == Kind::Leaf && (as_prefix || here.kind == Kind::Leaf)) {
      skip();
      leaves.resize(leaf, tree);
      return;
    }
    const bool is_alike = (found.kind == here.kind && found.type.is(here.type)) ||
                          (as_prefix && is_sequence(found) && is_sequence(here));
    const auto order = is_alike ? child_order(here, found) : std::vector<std::size_t>();
    if (!is_alike || found.count != here.count || order.size() != here.count) {
      fail(ErrorKind::Type, what, " has ", describe(found), " for ", path(), ", which is ",
           describe(here), ". Give both the same structure");
    }
    ++branch;
    for (std::size_t i = 0; i < here.count; ++i) {
      match(
          children[order[i]], [&] { return path() + step_text(here, i); }, what, as_prefix, leaves);
    }
  }
};

void Structure::add(nb::handle tree, Objects& leaves, const Options& options, int depth) {
  if (depth > kMaxTreeDepth) {
    fail(ErrorKind::Value, "a tree of arrays is nested more than ", kMaxTreeDepth,
         " deep, or holds itself");
  }
  const bool may_repeat = options.seen != nullptr && FirstSeen::may_repeat(tree);
  Objects children;
  const bool opens = options.is_whole == nullptr || !(*options.is_whole)(tree);
  const auto position = static_cast<std::uint32_t>(branches_.size());
  branches_.push_back(opens ? Branch::open(tree, children) : Branch());
  if (branches_.back().kind == Kind::Leaf) return leaves.push_back(nb::borrow(tree));
  const bool is_tracked = may_repeat && branches_.back().is_mutable();
  if (const auto first = is_tracked ? options.seen->find(tree) : std::nullopt) {
    branches_.back() = {.kind = Kind::Repeat, .first = *first};
    has_repeats_ = true;
    return;
  }
  if (options.containers != nullptr) options.containers->push_back(nb::borrow(tree));
  for (const nb::object& child : children) add(child, leaves, options, depth + 1);
  if (is_tracked) options.seen->add(tree, position);
}

Objects Structure::build(ObjectSpan leaves) const {
  std::vector<nb::object> built(has_repeats_ ? branches_.size() : 0);
  Objects trees;
  for (Cursor cursor{branches_.begin()}; cursor.branch != branches_.end();) {
    trees.push_back(cursor.build(leaves, branches_.begin(), built));
  }
  return trees;
}

Objects Structure::referents() const {
  Objects found;
  for (const Branch& branch : branches_) {
    if (branch.type.is_valid()) found.push_back(branch.type);
    if (branch.factory.is_valid()) found.push_back(branch.factory);
    if (branch.kind == Kind::Dict) found.push_back(branch.keys);
  }
  return found;
}

Objects Structure::match(ObjectSpan trees, std::span<const std::string> names,
                         const std::string& what, bool as_prefix) const {
  Objects leaves;
  Cursor cursor{branches_.begin()};
  for (std::size_t i = 0; i < trees.size(); ++i) {
    cursor.match(trees[i], [&] { return names[i]; }, what, as_prefix, leaves);
  }
  return leaves;
}

std::string Structure::path(std::size_t leaf, std::span<const std::string> names) const {
  Cursor cursor{branches_.begin()};
  std::string steps;
  std::size_t tree = 0;
  while (!cursor.find_path(leaf, steps)) ++tree;
  return names[tree] + steps;
}

std::uint64_t Structure::hash() const {
  std::uint64_t hash = 0;
  for (const Branch& branch : branches_) {
    hash = mix(hash, (std::uint64_t{branch.count} << 8) | static_cast<std::uint64_t>(branch.kind));
  }
  return hash;
}

int Structure::traverse(visitproc visit, void* arg) const {
  for (const Branch& branch : branches_) {
    Py_VISIT(branch.type.ptr());
    Py_VISIT(branch.keys.ptr());
    Py_VISIT(branch.factory.ptr());
  }
  return 0;
}

}  // namespace frit::python
