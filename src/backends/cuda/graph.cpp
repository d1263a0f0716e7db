#include "backends/cuda/graph.h"

#include "backends/cuda/module.h"

namespace frit::cuda {
namespace {

class Graph final : public device::LaunchGraph {
 public:
  Graph(const Context& context, Handle stream) : context_(context), stream_(stream) {
    ContextScope(context).call(api().create_graph, &graph_, 0);
  }
  // Replays that are still queued run to their end.
  ~Graph() override {
    release(context_, [&](const ContextScope& scope) {
      if (instance_ != nullptr) scope.call(api().destroy_instance, instance_);
      scope.call(api().destroy_graph, graph_);
    });
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void add(const device::Kernel& kernel, const device::LaunchShape& shape,
           std::span<const device::KernelArgument> arguments) override {
    Parameters parameters(arguments);
    const KernelNode node = static_cast<const Kernel&>(kernel).node(shape, parameters.pointers());
    Handle before = last_;
    ContextScope(context_).call(api().add_kernel_node, &last_, graph_,
                                before != nullptr ? &before : nullptr, before != nullptr ? 1 : 0,
                                &node);
  }

  void replay() override {
    const ContextScope scope(context_);
    if (instance_ == nullptr) scope.call(api().instantiate_graph, &instance_, graph_, 0);
    scope.call(api().launch_graph, instance_, stream_);
  }

 private:
  const Context& context_;
  Handle stream_;
  Handle graph_ = nullptr;
  Handle last_ = nullptr;
  Handle instance_ = nullptr;
};

}  // namespace

std::unique_ptr<device::LaunchGraph> make_graph(const Context& context, Handle stream) {
  return std::make_unique<Graph>(context, stream);
}

}  // namespace frit::cuda
