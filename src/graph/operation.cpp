#include "graph/operation.h"

#include "base/fail.h"
#include "graph/program.h"

namespace frit::graph {
namespace {

using attribute::Body;
using Variant = Attributes::Variant;

std::shared_ptr<const Body> make_body(ProgramPtr program) {
  auto body = std::make_shared<Body>();
  for (const ValueId output : program->outputs) body->result_types.push_back(program->type(output));
  body->program = std::move(program);
  return body;
}

const Body& body_of(const Attributes& attributes) {
  if (const auto* loop = attributes.find<attribute::Loop>()) return *loop->body;
  if (const auto* branch = attributes.find<attribute::If>()) return *branch->body;
  return *attributes.get<attribute::Call>().body;
}

// One word for up to eight fields of one byte each.
template <class... Fields>
std::uint64_t packed(Fields... fields) {
  std::uint64_t word = 0;
  ((word = (word << 8) | static_cast<std::uint8_t>(fields)), ...);
  return word;
}

struct AttributeHasher {
  Hasher& hasher;

  void operator()(std::monostate) const {}
  void operator()(attribute::Mark mark) const { hasher.add(packed(mark)); }
  void operator()(const attribute::Number& number) const { hasher.add(number.bits); }
  void operator()(const attribute::Position& position) const { hasher.add(position.index); }
  void operator()(const attribute::Name& name) const { hasher.add(name.text); }
  void operator()(const attribute::Axis& axis) const { hasher.add(axis.index); }
  void operator()(const attribute::Axes& axes) const { hasher.add(axes.list); }

  void operator()(const attribute::Window& window) const {
    for (std::size_t axis = 0; axis < window.rank(); ++axis) {
      hasher.add(window.start(axis));
      hasher.add(window.step(axis));
    }
  }

  void operator()(const std::shared_ptr<const Failure>& failure) const {
    hasher.add(packed(failure->kind));
    hasher.add(failure->message);
  }

  void operator()(const attribute::Library& library) const {
    const auto& [side, is_lower, has_unit_diagonal, factors, axis, is_descending, combine, is_odd] =
        library.options;
    hasher.add(
        packed(side, is_lower, has_unit_diagonal, factors, axis, is_descending, combine, is_odd));
    hasher.add(library.result_types->size());
    for (const Type& result : *library.result_types) {
      hasher.add(packed(result.dtype));
      hasher.add(result.shape);
    }
  }

  void operator()(const attribute::Loop& loop) const {
    const auto& [stops_early, is_masked, has_independent_steps, is_checkpointed, most_steps] =
        loop.traits;
    hasher.add(packed(stops_early, is_masked, has_independent_steps, is_checkpointed));
    hasher.add(most_steps);
    hasher.add(loop.body->program->digest);
  }

  void operator()(const attribute::If& branch) const { hasher.add(branch.body->program->digest); }

  void operator()(const attribute::Call& call) const {
    hasher.add(packed(call.kind));
    hasher.add(call.body->program->digest);
  }
};

}  // namespace

std::string_view name(Primitive primitive) {
  switch (primitive) {
    case Primitive::Input: return "input";
    case Primitive::Constant: return "constant";
    case Primitive::Iota: return "iota";
    case Primitive::Elementwise: return "elementwise";
    case Primitive::Broadcast: return "broadcast";
    case Primitive::Reshape: return "reshape";
    case Primitive::Transpose: return "transpose";
    case Primitive::Slice: return "slice";
    case Primitive::Concatenate: return "concatenate";
    case Primitive::UpdateSlice: return "update_slice";
    case Primitive::Gather: return "gather";
    case Primitive::Scatter: return "scatter";
    case Primitive::Reduce: return "reduce";
    case Primitive::Check: return "check";
    case Primitive::Loop: return "loop";
    case Primitive::If: return "if";
    case Primitive::Call: return "call";
    case Primitive::Library: return "library";
    case Primitive::Result: return "result";
  }
  return {};
}

ScalarOp scalar_op(Combine combine) {
  switch (combine) {
    case Combine::Add: return ScalarOp::Add;
    case Combine::Multiply: return ScalarOp::Multiply;
    case Combine::Minimum: return ScalarOp::Minimum;
    case Combine::Maximum: return ScalarOp::Maximum;
    case Combine::Replace: break;
  }
  internal_error("replacing is not a scalar operation");
}

Bits identity(Combine combine, DType dtype) {
  switch (combine) {
    case Combine::Add: return 0;
    case Combine::Multiply: return encode(dtype, 1);
    case Combine::Minimum: return highest(dtype);
    case Combine::Maximum: return lowest(dtype);
    case Combine::Replace: break;
  }
  internal_error("replacing has no identity");
}

const ProgramPtr& Operation::shared_body() const { return body_of(attributes).program; }

const std::vector<Type>& Operation::result_types() const {
  if (const auto* library = attributes.find<attribute::Library>()) return *library->result_types;
  return body_of(attributes).result_types;
}

std::string_view Operation::parameter_name() const {
  const auto* name = attributes.find<attribute::Name>();
  return name != nullptr ? name->text : std::string_view();
}

attribute::Mark Operation::mark() const {
  const auto* mark = attributes.find<attribute::Mark>();
  return mark != nullptr ? *mark : attribute::Mark::None;
}

LoopTraits Operation::loop_traits() const {
  const auto* loop = attributes.find<attribute::Loop>();
  return loop != nullptr ? loop->traits : LoopTraits();
}

CallKind Operation::call_kind() const {
  const auto* call = attributes.find<attribute::Call>();
  return call != nullptr ? call->kind : CallKind::Plain;
}

Operation input_operation(std::size_t position) {
  return {.attributes = Variant(attribute::Position{position})};
}

Operation literal_operation(Bits bits) { return {.attributes = Variant(attribute::Number{bits})}; }

Operation parameter_operation(std::string name) {
  return {.attributes = Variant(attribute::Name{std::move(name)})};
}

Operation constant_operation(Bits bits) {
  return {.primitive = Primitive::Constant, .attributes = Variant(attribute::Number{bits})};
}

Operation marked_operation(ScalarOp scalar, attribute::Mark mark) {
  return {.primitive = Primitive::Elementwise,
          .scalar = scalar,
          .attributes = mark == attribute::Mark::None ? Variant() : Variant(mark)};
}

Operation transpose_operation(Dims axes) {
  return {.primitive = Primitive::Transpose,
          .attributes = Variant(attribute::Axes{std::move(axes)})};
}

Operation slice_operation(attribute::Window window) {
  return {.primitive = Primitive::Slice, .attributes = Variant(std::move(window))};
}

Operation concatenate_operation(int axis) {
  return {.primitive = Primitive::Concatenate, .attributes = Variant(attribute::Axis{axis})};
}

Operation update_slice_operation(attribute::Window window) {
  return {.primitive = Primitive::UpdateSlice, .attributes = Variant(std::move(window))};
}

Operation reduce_operation(Combine combine, Dims axes) {
  return {.primitive = Primitive::Reduce,
          .combine = combine,
          .attributes = Variant(attribute::Axes{std::move(axes)})};
}

Operation check_operation(Failure failure) {
  return {.primitive = Primitive::Check,
          .attributes = Variant(std::make_shared<const Failure>(std::move(failure)))};
}

Operation library_operation(Routine routine, std::vector<Type> result_types,
                            RoutineOptions options) {
  auto types = std::make_shared<const std::vector<Type>>(std::move(result_types));
  return {.primitive = Primitive::Library,
          .routine = routine,
          .attributes = Variant(attribute::Library{std::move(types), options})};
}

Operation result_operation(std::size_t position) {
  return {.primitive = Primitive::Result, .attributes = Variant(attribute::Position{position})};
}

Operation loop_operation(ProgramPtr body, LoopTraits traits) {
  return {.primitive = Primitive::Loop,
          .attributes = Variant(attribute::Loop{make_body(std::move(body)), traits})};
}

Operation if_operation(ProgramPtr body) {
  return {.primitive = Primitive::If,
          .attributes = Variant(attribute::If{make_body(std::move(body))})};
}

Operation call_operation(ProgramPtr body, CallKind kind, std::shared_ptr<const CallRules> rules) {
  return {
      .primitive = Primitive::Call,
      .attributes = Variant(attribute::Call{make_body(std::move(body)), kind, std::move(rules)})};
}

Operation with_body(const Operation& model, ProgramPtr body) {
  if (model.primitive == Primitive::Loop)
    return loop_operation(std::move(body), model.loop_traits());
  if (model.primitive == Primitive::If) return if_operation(std::move(body));
  const auto& call = model.attributes.get<attribute::Call>();
  return call_operation(std::move(body), call.kind, call.rules);
}

BodyLayout::BodyLayout(const Operation& operation) {
  if (operation.primitive == Primitive::Call) return;
  first_operand = operation.primitive == Primitive::Loop ? kFirstCarryOperand : kFirstCarryInput;
  first_input = kFirstCarryInput;
  carry_count = operation.result_types().size();
}

bool has_checks(const Operation& operation) {
  return operation.primitive == Primitive::Check ||
         (has_body(operation.primitive) && operation.body().contains(Primitive::Check));
}

void hash_operation(Hasher& hasher, const Operation& operation, const Type& type) {
  const Variant& attributes = operation.attributes.variant();
  hasher.add(packed(operation.primitive, operation.scalar, operation.combine, operation.routine,
                    attributes.index(), operation.origin != 0, type.dtype, type.rank()));
  if (operation.origin != 0) hasher.add(operation.origin);
  for (const std::int64_t length : type.shape) hasher.add(length);
  std::visit(AttributeHasher{hasher}, attributes);
}

}  // namespace frit::graph
