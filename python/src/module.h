#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

namespace nb = nanobind;

// One function for each topic of `frit._core`. module.cpp calls them in this order.
void bind_errors(nb::module_& module);
void bind_array(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_complex(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_manipulation(nb::module_& module);
void bind_assembly(nb::module_& module);
void bind_sampled(nb::module_& module);
void bind_reductions(nb::module_& module);
void bind_selection(nb::module_& module);
void bind_sorting(nb::module_& module);
void bind_sets(nb::module_& module);
void bind_patterns(nb::module_& module);
void bind_histograms(nb::module_& module);
void bind_products(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_random(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_raw_kernel(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_jit(nb::module_& module);
void bind_autodiff(nb::module_& module);
void bind_control_flow(nb::module_& module);
void bind_regions(nb::module_& module);
void bind_vmap(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_solvers(nb::module_& module);
void bind_callbacks(nb::module_& module);
void bind_signatures(nb::module_& module);
void bind_distributions(nb::module_& module);
void bind_infer(nb::module_& module);

}  // namespace frit::python
