#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "graph/program_builder.h"

/// The one walk that turns a program into something else: another program, nodes, or batches of
/// nodes. A *table* has an entry for each value of the program, and says what that has become.
namespace frit::graph {

/// A table that holds only the first inputs.
template <class List>
std::vector<typename List::value_type> bind_inputs(const Program& program, const List& arguments) {
  std::vector<typename List::value_type> table(program.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) table[program.inputs[i]] = arguments[i];
  return table;
}

template <class List>
List look_up(const std::vector<typename List::value_type>& table, std::span<const ValueId> values) {
  List entries;
  entries.reserve(values.size());
  for (const ValueId value : values) entries.push_back(table[value]);
  return entries;
}

/// Fills a table, in the program's order, with the values that `wanted` marks, or with all of them
/// if it is empty. `rule(value, operands)` gives a List with each result of one instruction. It is
/// not asked about an Input, which the table must hold already, or about a Result.
template <class List, class Rule>
void translate(const Program& program, std::vector<typename List::value_type>& table,
               const Rule& rule, const std::vector<bool>& wanted = {}) {
  std::unordered_map<ValueId, List> results;
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    if (operation.primitive == Primitive::Input || (!wanted.empty() && !wanted[value])) continue;
    if (operation.primitive == Primitive::Result) {
      table[value] = results.at(operands[0])[operation.position()];
      continue;
    }
    List own = rule(value, look_up<List>(table, operands));
    if (has_several_results(operation.primitive)) {
      results.emplace(value, std::move(own));
    } else {
      table[value] = std::move(own[0]);
    }
  }
}

/// The same, from the program's arguments to its outputs.
template <class List, class Rule>
List translate_call(const Program& program, const List& arguments, const Rule& rule,
                    const std::vector<bool>& wanted = {}) {
  auto table = bind_inputs(program, arguments);
  translate<List>(program, table, rule, wanted);
  return look_up<List>(table, program.outputs);
}

/// Takes an instruction, whose operands are values of the builder, and its place in the old
/// program. Gives the results that replace it, or nothing to keep it.
using RewriteRule =
    FunctionRef<std::optional<ValueIds>(ProgramBuilder&, const Instruction&, ValueId)>;

/// The program with the rule's replacements, or `program` itself if there are none.
ProgramPtr rewrite(const ProgramPtr& program, RewriteRule rule, Sharing sharing = Sharing::Equal);

/// The same at every depth. The rule meets a Loop, an If or a Call after its body is rewritten.
ProgramPtr rewrite_nested(const ProgramPtr& program, RewriteRule rule,
                          Sharing sharing = Sharing::Equal);

}  // namespace frit::graph
