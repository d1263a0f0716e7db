#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "backends/cuda/event.h"

namespace frit::cuda {

/// Carries one stream's large copies through two chunks of pinned memory. The host fills or empties
/// one while the device transfers the other.
class Staging {
 public:
  explicit Staging(const Context& context) : context_(context) {}
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  /// As a queue's, in the current context. They return false, having done nothing, for a small copy
  /// or if the host will pin no memory.
  bool upload(DevicePointer target, const std::byte* source, std::int64_t bytes, Handle stream);
  bool download(std::byte* target, DevicePointer source, std::int64_t bytes, Handle stream);

 private:
  struct Chunk {
    std::byte* bytes = nullptr;
    /// The end of its last transfer.
    std::optional<Event> transferred;

    void wait();
  };

  bool has_chunks();
  /// The one that was not used last, once its transfer has ended.
  Chunk& next_chunk();

  const Context& context_;
  std::mutex mutex_;
  std::array<Chunk, 2> chunks_;
  std::size_t last_ = 0;
};

}  // namespace frit::cuda
