#include "base/locks.h"
#include "base/text.h"
#include "frit/flat.h"
#include "graph/origin.h"
#include "transforms/jit/trace_cache.h"
#include "transforms/jit/traced_function.h"

namespace frit::flat {
namespace {

struct Entry {
  Digest signature;
  transforms::TracedFunction function;
  std::shared_ptr<const std::any> tree;
};

Digest signature_of(std::string_view structure, ArraySpan arguments) {
  Hasher hasher;
  hasher.add(structure);
  hasher.add(graph::is_noting_origins() ? 1 : 0);
  for (const Array& argument : arguments) {
    hasher.add((2 * static_cast<std::uint64_t>(argument.dtype())) + (argument.weak() ? 1 : 0));
    hasher.add(argument.shape());
  }
  return hasher.finish();
}

graph::Nodes nodes_in(ArraySpan arguments) {
  graph::Nodes nodes;
  for (const Array& argument : arguments) nodes.push_back(argument.node());
  return nodes;
}

}  // namespace

struct JitCache::State {
  runtime::CompileOptions options;
  /// Guarded by Lock::ExecutableCache.
  transforms::TraceCache<Entry> traces;

  std::shared_ptr<const Entry> entry_for(std::string_view structure, ArraySpan arguments,
                                         const Function& function) {
    const Digest signature = signature_of(structure, arguments);
    auto lock = hold(Lock::ExecutableCache);
    auto entry =
        traces.find(signature.low, [&](const auto& each) { return each->signature == signature; });
    lock.unlock();
    if (entry) return entry;

    graph::Trace trace;
    const auto name = [](std::size_t leaf) { return concat("array number ", leaf); };
    const JitResult result = function(transforms::parameters_like(trace, arguments, "jit", name));
    entry = std::make_shared<const Entry>(
        Entry{signature, transforms::TracedFunction(trace, result.leaves, options), result.tree});
    if (entry->function.captures_traced_values() || trace.read_known_values()) return entry;
    lock.lock();
    const auto evicted = traces.add(signature.low, entry);
    lock.unlock();
    return entry;
  }
};

JitCache::JitCache(const JitOptions& options)
    : state_(std::make_shared<State>(State{.options = transforms::compile_options(options)})) {}

JitResult JitCache::call(std::string_view structure, ArraySpan arguments,
                         const Function& function) const {
  const auto entry = state_->entry_for(structure, arguments, function);
  graph::Nodes nodes = nodes_in(arguments);
  JitResult result{.tree = entry->tree};
  for (graph::NodePtr& node : entry->function(nodes)) {
    result.leaves.emplace_back(std::move(node), entry->function.is_weak(result.leaves.size()));
  }
  return result;
}

Report JitCache::explain(std::string_view structure, ArraySpan arguments,
                         const Function& function) const {
  return state_->entry_for(structure, arguments, function)->function.explain(nodes_in(arguments));
}

}  // namespace frit::flat
