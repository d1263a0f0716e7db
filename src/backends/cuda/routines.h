#pragma once

#include <span>

#include "backends/cuda/library_call.h"
#include "base/function_ref.h"

/// The routines of graph/routine.h with cuBLAS, cuSOLVER and cuFFT. No operand is empty, and each
/// length fits an int.
namespace frit::cuda {

/// Whether a routine has a function here.
bool has_routine(graph::Routine routine);

/// As `device::Queue::run_library`. It leaves to the host the factorisations of empty matrices, and
/// what is too large for the libraries' 32-bit sizes.
bool run_routine(Stream& stream, const graph::Operation& operation,
                 std::span<const DeviceView> operands, std::span<const Address> results);

using Results = std::span<const Address>;

void multiply(LibraryCall& call, const DeviceView& x, const DeviceView& y, Address result);

void solve(LibraryCall& call, const DeviceView& a, const DeviceView& b, Results results);
void solve_triangular(LibraryCall& call, const DeviceView& a, const DeviceView& b, Part triangle,
                      bool has_unit_diagonal, Results results);
void cholesky(LibraryCall& call, const DeviceView& a, Results results);
void determinant(LibraryCall& call, const DeviceView& a, Results results);

void qr(LibraryCall& call, const DeviceView& a, graph::Factors factors, Results results);
void symmetric_eigen(LibraryCall& call, const DeviceView& a, graph::Factors factors,
                     Results results);
void svd(LibraryCall& call, const DeviceView& a, graph::Factors factors, Results results);

void fourier(LibraryCall& call, const graph::Operation& operation,
             std::span<const DeviceView> operands, Results results);

/// The batched functions put members along a grid's short axes, and not every release splits a
/// longer batch.
inline constexpr std::int64_t kLongestRun = 65535;

/// Calls `run` with the first member and the length of each part of a batch.
void in_runs(std::int64_t members, FunctionRef<void(std::int64_t, int)> run);

}  // namespace frit::cuda
