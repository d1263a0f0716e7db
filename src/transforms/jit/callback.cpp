#include "frit/callback.h"

#include <cstring>
#include <iostream>

#include "base/fail.h"
#include "frit/creation.h"
#include "graph/callbacks.h"
#include "graph/complex.h"
#include "transforms/arrays.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit {
namespace {

using namespace transforms;

// Floats of 16 bits pass as float32, and complex numbers as their parts.
NodeList as_passed(ArraySpan arrays) {
  NodeList nodes = nodes_of(arrays);
  for (NodePtr& node : nodes) node = graph::convert(node, wide_dtype(node->dtype()));
  return nodes;
}

Arrays as_given(std::span<const Type> types, NodeSpan nodes) {
  Arrays arrays;
  for (const Type& type : types)
    arrays.push_back(Array(graph::take_joined(wide_dtype(type.dtype), nodes)).astype(type.dtype));
  return arrays;
}

Arrays call_checked(const HostFunction& function, const std::vector<Type>& like,
                    ArraySpan arguments) {
  Arrays results = function(arguments);
  if (results.size() != like.size())
    fail(ErrorKind::Type, "pure_callback: the function returns ", results.size(),
         " arrays, but `like` has ", like.size());
  for (std::size_t i = 0; i < like.size(); ++i) {
    const std::optional<Array> result = as_type(results[i], like[i]);
    if (!result)
      fail(ErrorKind::Type, "pure_callback: the function returns ", results[i].type(),
           ", but `like` has ", like[i]);
    results[i] = result->with_weak(false);
  }
  return results;
}

Array copy_of(const StridedView& view) {
  Dims byte_strides = view.strides;
  for (std::int64_t& stride : byte_strides) stride *= item_size(view.type.dtype);
  return copy_from(view.data, view.type, byte_strides);
}

}  // namespace

std::vector<Array> pure_callback(HostFunction function, const std::vector<Type>& like,
                                 ArraySpan arguments) {
  const auto is_traced = [](const Array& x) { return x.node()->trace != 0; };
  if (graph::Trace::current() == nullptr && std::ranges::none_of(arguments, is_traced))
    return call_checked(function, like, arguments);
  if (like.empty()) return {};
  std::vector<Type> given;
  for (const Array& argument : arguments) given.push_back(argument.type());
  const auto run = [function = std::move(function), given, like](
                       std::span<const StridedView> operands, std::span<std::byte* const> results) {
    NodeList copies;
    for (const StridedView& operand : operands) copies.push_back(copy_of(operand).node());
    auto place = results.begin();
    for (const NodePtr& result : as_passed(call_checked(function, like, as_given(given, copies)))) {
      if (result->type.size() > 0)
        std::memcpy(*place, Array(result).data().get(), result->type.bytes());
      ++place;
    }
  };
  std::vector<Type> passed;
  for (const auto& [dtype, shape] : like)
    passed.insert(passed.end(), is_complex(dtype) ? 2 : 1, {wide_dtype(real_dtype(dtype)), shape});
  const NodeList operands = joined({graph::register_callback(run)}, as_passed(arguments));
  return as_given(like, graph::library(graph::Routine::Callback, graph::Nodes(operands), passed));
}

// It gives a fault that never is one. A trace keeps every check, and so keeps the call.
void debug_callback(const std::function<void(ArraySpan)>& function, ArraySpan arguments) {
  Arrays known;
  if (value_at_call(graph::empty_token())) {
    for (const Array& argument : arguments)
      known.emplace_back(graph::map_parts(argument.node(), value_at_call));
    return function(known);
  }
  const auto report = [function](ArraySpan values) {
    function(values);
    return Arrays{Array(graph::empty_token())};
  };
  graph::tied(graph::empty_token(),
              pure_callback(report, {{.dtype = DType::Int64}}, arguments)[0].node());
}

void debug_print(const std::string& format, const std::vector<Array>& arguments) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = format.find("{}", start);
    pieces.push_back(format.substr(start, end - start));
  }
  if (pieces.size() != arguments.size() + 1)
    fail(ErrorKind::Value, "debug_print: the text has ", pieces.size() - 1, " places for ",
         arguments.size(), " arguments");
  const auto print = [pieces](ArraySpan values) {
    std::string line = pieces[0];
    for (std::size_t i = 0; i < values.size(); ++i) line += to_string(values[i]) + pieces[i + 1];
    std::cout << line + '\n' << std::flush;
  };
  debug_callback(print, arguments);
}

}  // namespace frit
