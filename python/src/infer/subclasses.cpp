#include "infer/subclasses.h"

#include "keys.h"

namespace frit::python {
namespace {

using distributions::Distribution;

// What the instance or its class defines under this name, or None. The base class's own members
// would lead back here.
nb::object own_member(nb::handle object, const char* name) {
  const nb::dict attributes = object.attr("__dict__");
  if (attributes.contains(name)) return attributes[name];
  for (const nb::handle base : object.type().attr("__mro__")) {
    if (!base.is(nb::type<Distribution>()) &&
        nb::cast<bool>(base.attr("__dict__").attr("__contains__")(name)))
      return object.attr(name);
  }
  return nb::none();
}

distributions::Definition definition_of(const nb::object& object) {
  distributions::Definition definition{.name = nb::str(object.type().attr("__name__")).c_str()};
  const nb::object log_prob = own_member(object, "log_prob");
  const nb::object support = own_member(object, "support");
  if (log_prob.is_none() || !nb::isinstance<distributions::Constraint>(support)) {
    fail(ErrorKind::Type, definition.name,
         ": a subclass of Distribution must define log_prob, and set support "
         "to one of dist.constraints");
  }
  definition.support = nb::cast<distributions::Constraint>(support);
  // An instance need not have called the base class's __init__.
  if (nb::inst_ready(object)) {
    const Distribution* base = nb::inst_ptr<Distribution>(object);
    definition.batch_shape = base->batch_shape();
    definition.event_shape = base->event_shape();
  }
  for (const auto& [name, shape] : {std::pair("batch_shape", &definition.batch_shape),
                                    std::pair("event_shape", &definition.event_shape)}) {
    if (const nb::object given = own_member(object, name); !given.is_none())
      *shape = nb::cast<Shape>(given);
  }
  definition.log_prob = [log_prob](const Array& value) { return to_array(log_prob(wrap(value))); };
  definition.sample = [sample = own_member(object, "sample"), name = definition.name](
                          const random::Key& key, const Shape& shape) {
    if (!sample.is_none()) return to_array(sample(random::Key(key), to_tuple(shape)));
    PyErr_SetString(PyExc_NotImplementedError,
                    concat(name, " defines no sample(key, sample_shape)").c_str());
    throw nb::python_error();
  };
  return definition;
}

}  // namespace

bool is_users_distribution(nb::handle object) {
  return !object.type().is(nb::type<Distribution>());
}

nb::dict users_state(const AnyDistribution& distribution) {
  nb::dict state;
  if (nb::inst_ready(distribution)) {
    const Distribution* base = nb::inst_ptr<Distribution>(distribution);
    state["batch_shape"] = to_tuple(base->batch_shape());
    state["event_shape"] = to_tuple(base->event_shape());
  }
  state.update(distribution.attr("__dict__"));
  return state;
}

Distribution AnyDistribution::get() const {
  return is_users_distribution(*this) ? Custom(definition_of(*this))
                                      : nb::cast<Distribution>(*this);
}

}  // namespace frit::python
