#include "module.h"

NB_MODULE(_core, module) {
  using namespace frit::python;  // NOLINT(google-build-using-namespace)
  // Arrays in module globals and in caches outlive the check, and would be reported as leaks.
  nb::set_leak_warnings(false);
  module.attr("__version__") = FRIT_VERSION;
  bind_errors(module);
  bind_array(module);
  bind_elementwise(module);
  bind_complex(module);
  bind_creation(module);
  bind_manipulation(module);
  bind_assembly(module);
  bind_sampled(module);
  bind_reductions(module);
  bind_selection(module);
  bind_sorting(module);
  bind_sets(module);
  bind_patterns(module);
  bind_histograms(module);
  bind_products(module);
  bind_linalg(module);
  bind_random(module);
  bind_runtime(module);
  bind_devices(module);
  bind_cuda(module);
  bind_trees(module);
  bind_reports(module);
  bind_compare(module);
  bind_raw_kernel(module);
  bind_jit(module);
  bind_autodiff(module);
  bind_control_flow(module);
  bind_regions(module);
  bind_vmap(module);
  bind_filters(module);
  bind_solvers(module);
  bind_callbacks(module);
  bind_signatures(module);
  bind_distributions(module);
  bind_infer(module);
}
