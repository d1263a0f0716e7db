#include "transforms/control_flow/carries.h"

#include "base/fail.h"
#include "frit/creation.h"

namespace frit::transforms {

Arrays CarryTypes::parameters(graph::Trace& trace) {
  Arrays parameters = parameters_like(trace, models_, caller_, given_.name);
  ranges_.assume(parameters);
  return parameters;
}

Arrays CarryTypes::results(NodeSpan nodes) const {
  Arrays results = arrays_like(models_, nodes);
  ranges_.describe(results);
  return results;
}

NodeList CarryTypes::initial() const {
  NodeList nodes;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    nodes.push_back(asarray(given_.initial[i], models_[i].dtype()).node());
  }
  return nodes;
}

std::optional<NodeList> CarryTypes::accept(ArraySpan results) {
  bool has_changed = !ranges_.confirm(results);
  for (std::size_t i = 0; i < models_.size(); ++i) {
    if (!should_follow(i, results[i])) continue;
    models_[i] = results[i];
    has_changed = true;
  }
  if (has_changed) return std::nullopt;
  NodeList next;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    const std::optional<Array> result = as_type(results[i], models_[i].type());
    if (!result) fail_changed(i, results[i].type());
    next.push_back(result->node());
  }
  return next;
}

// Each change moves up the order of promotion, so the changes come to an end.
bool CarryTypes::should_follow(std::size_t i, const Array& result) const {
  const Array& model = models_[i];
  if (!given_.initial[i].weak() || result.shape() != model.shape()) return false;
  if (result.weak()) return model.weak() && is_wider_number(result, model);
  if (model.weak()) return absorbs(result.dtype(), model.dtype());
  return result.dtype() != model.dtype() &&
         promote_types(model.dtype(), result.dtype()) == result.dtype();
}

void CarryTypes::fail_changed(std::size_t i, const Type& type) const {
  const Type& before = models_[i].type();
  const std::string remedy = type.shape == before.shape
                                 ? concat("Start it as ", type.dtype,
                                          ", or convert the result with astype(", before.dtype, ")")
                                 : concat("Start it with its final shape, as in zeros(", type.shape,
                                          "), and update it by index");
  fail(ErrorKind::Type, caller_, ": ", given_.name(i), " enters the body as ", before,
       " and leaves it as ", type, ", but a carry must keep its type and shape. ", remedy);
}

}  // namespace frit::transforms
