#pragma once

#include <cstdint>

namespace frit {

/// Who runs a graph. The engines give the same bits.
enum class Engine : std::uint8_t {
  Auto,       ///< Compile when that is estimated to pay.
  Reference,  ///< Run operation by operation.
  Compiled,   ///< Always compile.
};

/// The engine in use. It starts as FRIT_ENGINE says, or as Auto.
Engine engine();
void set_engine(Engine engine);

/// Under Auto, a long compile runs in the background while calls use the reference engine. This
/// waits until no such compile is left.
void wait_for_compiles();

/// The threads that one kernel may use, the caller's included. It starts as FRIT_NUM_THREADS
/// says, or as the number of cores that the process may use.
int num_threads();
void set_num_threads(int count);

/// The CPU's vector width in bytes (16, 32 or 64) that new kernels are generated for. It starts as
/// FRIT_VECTOR_BYTES says, or as the host's widest. 32 turns AVX-512 off. A width beyond the
/// host's runs on several registers, which lets any machine test every width.
int vector_bytes();
void set_vector_bytes(int bytes);

/// Counts since the process started, and the memory held now.
struct Stats {
  std::int64_t compiles = 0;
  std::int64_t disk_cache_hits = 0;
  /// Kernel launches, library calls, and operations run by the reference engine.
  std::int64_t launches = 0;
  std::int64_t bytes_in_use = 0;
  std::int64_t bytes_pooled = 0;
};
Stats stats();

/// Gives the buffers that are kept for reuse back to the system.
void clear_memory_pool();

}  // namespace frit
