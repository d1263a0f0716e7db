#pragma once

#include <string_view>

namespace frit::cuda {

/// Kernels that factor a batch of small matrices in one launch, where cuSOLVER takes a call for
/// each. The text follows that of matrix_kernels.h. A matrix is dense and row-major, and has a
/// `team` of threads: a power of two within a block. These take its columns, so their accesses are
/// coalesced.
std::string_view factor_kernel_source();

}  // namespace frit::cuda
