#include <algorithm>
#include <set>

#include "base/fail.h"
#include "binding.h"
#include "tracing/argument_updates.h"
#include "tracing/recorded_once.h"

namespace frit::python {
namespace {

using Tree = nb::typed<nb::object, nb::any>;

Tree fori_loop(const Array& lower, const Array& upper, const nb::callable& body,
               const Anything& init, std::optional<std::int64_t> /*unroll*/) {
  const ArrayTrees carry(nb::borrow(init), "carry");
  const auto step = [&](const Array& counter, ArraySpan carries) {
    return record_once("fori_loop", body, carry.others(), [&](nb::handle rewritten) {
      const nb::object next = rewritten(wrap(counter), carry.build(carries)[0]);
      return carry.match({&next, 1}, "fori_loop: the body's result");
    });
  };
  return carry.build(flat::fori_loop(lower, upper, step, {carry.arrays(), carry.namer()}))[0];
}

Tree while_loop(const nb::callable& condition, const nb::callable& body, const Anything& init) {
  const ArrayTrees carry(nb::borrow(init), "carry");
  const auto test = [&](ArraySpan carries) {
    // Made outside the scope, so that an update, which would be lost, is an error.
    const nb::object tree = carry.build(carries)[0];
    return record_once("while_loop", condition, {&tree, 1}, [&](nb::handle rewritten) {
      const nb::object flag = rewritten(tree);
      if (!is_array_like(flag))
        fail(ErrorKind::Type, "while_loop: the condition must return a scalar, not a ",
             class_name(flag));
      return Arrays{to_array(flag)};
    })[0];
  };
  const auto step = [&](ArraySpan carries) {
    return record_once("while_loop", body, carry.others(), [&](nb::handle rewritten) {
      const nb::object next = rewritten(carry.build(carries)[0]);
      return carry.match({&next, 1}, "while_loop: the body's result");
    });
  };
  return carry.build(flat::while_loop(test, step, {carry.arrays(), carry.namer()}))[0];
}

nb::typed<nb::tuple, nb::any, nb::any> scan(const nb::callable& body, const Anything& init,
                                            const Anything& xs, std::optional<std::int64_t> length,
                                            bool reverse, std::optional<std::int64_t> /*unroll*/) {
  const ArrayTrees carry(nb::borrow(init), "carry");
  const ArrayTrees sequence(nb::borrow(xs), "xs");
  ArgumentUpdates updates("scan", sequence, TraceScope::OutsideRead::BeforeUpdate);
  std::optional<ArrayTrees> y;
  const auto step = [&](ArraySpan carries, ArraySpan rows) {
    const Arrays outputs = record_once("scan", body, carry.others(), [&](nb::handle rewritten) {
      const Objects pair = unpack_pair(rewritten(carry.build(carries)[0], updates.enter(rows)[0]),
                                       "scan: the function must return (carry, y)");
      Arrays arrays = carry.match({pair.data(), 1}, "scan: the function's result");
      for (const Array& each : y.emplace(pair[1], "y").arrays()) arrays.push_back(each);
      updates.leave(arrays);
      return arrays;
    });
    const auto first_y = outputs.begin() + std::ssize(carries);
    return flat::ScanResult{{outputs.begin(), first_y}, {first_y, outputs.end()}};
  };
  flat::ScanResult last = flat::scan(step, {carry.arrays(), carry.namer()},
                                     {sequence.arrays(), sequence.namer(), length, reverse});
  updates.finish(last.outputs);
  return as_tuple(Objects{carry.build(last.carries)[0], y->build(last.outputs)[0]});
}

// The first branch to be traced sets the structure of the result.
class Branches {
 public:
  using Choose = FunctionRef<Arrays(std::span<const flat::Function>, ArraySpan operands,
                                    const flat::LeafName& result, const flat::LeafName& operand)>;

  Branches(const char* caller, const nb::args& operands)
      : caller_(caller), operands_(operands, "operands") {}

  void add(const nb::object& function, const std::string& name) {
    if (PyCallable_Check(function.ptr()) == 0)
      fail(ErrorKind::Type, caller_, ": ", name, " must be a function, not a ",
           class_name(function));
    functions_.emplace_back([this, function, name](ArraySpan parameters) {
      return record_once(caller_, function, operands_.others(),
                         [&](nb::handle rewritten) { return trace(rewritten, name, parameters); });
    });
  }

  // Every branch must give the operands that any of them updates for the caller, so the branches
  // are traced again when one is found.
  Tree take(Choose choose) {
    const flat::LeafName name = [&](std::size_t leaf) {
      const std::size_t count = result_->arrays().size();
      return leaf < count ? result_->name(leaf) : operands_.name(updated_[leaf - count]);
    };
    Arrays results = choose(functions_, operands_.arrays(), name, operands_.namer());
    if (!found_.empty()) {
      updated_.assign(found_.begin(), found_.end());
      results = choose(functions_, operands_.arrays(), name, operands_.namer());
    }
    write_updates(caller_, operands_, updated_, results);
    return result_->build(results)[0];
  }

 private:
  Arrays trace(nb::handle function, const std::string& name, ArraySpan parameters) {
    const Objects handles = operands_.wrap(parameters);
    const Objects sources = operands_.sources();
    for (std::size_t i = 0; i < handles.size(); ++i) stand_in_for(sources[i], handles[i]);
    const Objects trees = operands_.build(handles);
    const Objects containers = containers_in(trees);
    const ContainerSnapshots before(containers);
    const nb::object tree = call_with(function, items_of(trees[0]));
    Arrays results = result_ ? result_->match({&tree, 1}, concat(caller_, ": ", name, "'s result"))
                             : result_.emplace(tree, "result").arrays();

    Objects returned;
    Objects returned_containers;
    Structure().add(tree, returned, {.containers = &returned_containers});
    const auto is_among = [](ObjectSpan all, nb::handle sought) {
      return std::ranges::any_of(all, [&](const nb::object& each) { return each.is(sought); });
    };
    for (const Assignment& assignment : before.changes().assignments) {
      if (is_among(returned_containers, containers[assignment.container])) continue;
      fail(ErrorKind::Tracer, caller_, ": ", name, " sets ", nb::repr(assignment.key).c_str(),
           " in its copy of an operand, and does not return that copy. Return it");
    }
    for (std::size_t i = 0; i < handles.size(); ++i) {
      if (as_handle(handles[i])->was_written() && !is_among(returned, handles[i])) found_.insert(i);
    }
    for (const std::size_t i : updated_) {
      require_no_stale_read(caller_, operands_.name(i), handles[i]);
      results.push_back(to_array(handles[i]));
    }
    return results;
  }

  const char* caller_;
  ArrayTrees operands_;
  std::vector<flat::Function> functions_;
  std::optional<ArrayTrees> result_;
  /// The operands that a branch updates and does not return.
  std::set<std::size_t> found_;
  /// Those that the branches give after their results.
  std::vector<std::size_t> updated_;
};

Tree cond(const Array& predicate, const nb::callable& if_true, const nb::callable& if_false,
          const nb::args& operands) {
  Branches branches("cond", operands);
  branches.add(if_true, "the true branch");
  branches.add(if_false, "the false branch");
  return branches.take([&](std::span<const flat::Function> functions, const auto&... rest) {
    return flat::cond(predicate, functions[0], functions[1], rest...);
  });
}

Tree switch_on(const Array& index, const nb::typed<nb::sequence, nb::callable>& functions,
               const nb::args& operands) {
  Branches branches("switch", operands);
  for (std::size_t i = 0; const nb::object& function : items_of(functions))
    branches.add(function, concat("branch ", i++));
  return branches.take([&](const auto&... rest) { return flat::switch_on(index, rest...); });
}

}  // namespace

void bind_control_flow(nb::module_& module) {
  module.def("fori_loop", fori_loop, "lower"_a, "upper"_a, "body"_a, "init"_a.none(), nb::kw_only(),
             "unroll"_a = nb::none(),
             "carry = rewritten(i, carry) for i in range(lower, upper), starting from init.\n\n"
             "The body is recorded once, whatever the number of steps, and the bounds may be "
             "traced. A Python number in the carry takes the dtype that the body gives it. Any "
             "other change of structure, type or shape is an error. `unroll` is ignored: the "
             "compiler decides.");
  module.def(
      "while_loop", while_loop, "cond"_a, "body"_a, "init"_a.none(),
      "carry = rewritten(carry) while cond(carry), starting from init.\n\nThe carry follows the "
      "rules of fori_loop. Under vmap, each member stops on its own.");
  module.def(
      "scan", scan, "f"_a, "init"_a.none(), "xs"_a = nb::none(), "length"_a = nb::none(),
      "reverse"_a = false, "unroll"_a = nb::none(),
      "carry, y = f(carry, x) for each row x of the tree xs. Returns (carry, stacked "
      "ys).\n\nWithout xs, give the length. With reverse, the rows are taken last first, "
      "and the ys stay in the order of the rows. `unroll` is ignored: the compiler decides.");
  module.def("cond", cond, "pred"_a, "true_fn"_a, "false_fn"_a, "operands"_a,
             "true_fn(*operands) or false_fn(*operands), as the scalar pred says.\n\nBoth are "
             "traced, and must return the same structure and types. The branch that is not taken "
             "raises nothing and has no gradient.");
  module.def(
      "switch", switch_on, "index"_a, "branches"_a, "operands"_a,
      "`branches[index](*operands)`, with the integer scalar index clamped into range.\n\nThe "
      "branches follow the rules of cond.");
}

}  // namespace frit::python
