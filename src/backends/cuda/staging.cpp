#include "backends/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace frit::cuda {
namespace {

// The driver sends a copy of up to this size along with its commands, and waits for nothing.
constexpr std::int64_t kLargestDirectCopy = 64 << 10;
// A transfer of this size takes many times as long as the calls around it.
constexpr std::int64_t kChunkBytes = 2 << 20;

}  // namespace

Staging::~Staging() {
  if (chunks_[0].bytes == nullptr) return;
  release(context_, [&](const ContextScope& scope) {
    for (Chunk& chunk : chunks_) chunk.wait();
    for (const Chunk& chunk : chunks_) {
      if (chunk.bytes != nullptr) scope.call(api().free_pinned, chunk.bytes);
    }
  });
}

void Staging::Chunk::wait() {
  if (transferred) transferred->wait();
  transferred.reset();
}

bool Staging::has_chunks() {
  for (Chunk& chunk : chunks_) {
    void* pinned = chunk.bytes;
    if (pinned == nullptr && api().allocate_pinned(&pinned, kChunkBytes, 0) != kSuccess)
      return false;
    chunk.bytes = static_cast<std::byte*>(pinned);
  }
  return true;
}

Staging::Chunk& Staging::next_chunk() {
  last_ = 1 - last_;
  chunks_[last_].wait();
  return chunks_[last_];
}

bool Staging::upload(DevicePointer target, const std::byte* source, std::int64_t bytes,
                     Handle stream) {
  if (bytes <= kLargestDirectCopy) return false;
  const std::scoped_lock lock(mutex_);
  if (!has_chunks()) return false;
  for (std::int64_t done = 0; done < bytes; done += kChunkBytes) {
    const std::int64_t count = std::min(kChunkBytes, bytes - done);
    Chunk& chunk = next_chunk();
    std::memcpy(chunk.bytes, source + done, count);
    call(context_.name(), api().upload, target + done, chunk.bytes, count, stream);
    chunk.transferred.emplace(context_, stream);
  }
  return true;
}

bool Staging::download(std::byte* target, DevicePointer source, std::int64_t bytes, Handle stream) {
  if (bytes <= kLargestDirectCopy) return false;
  const std::scoped_lock lock(mutex_);
  if (!has_chunks()) return false;
  const auto request = [&](std::int64_t first) {
    Chunk& chunk = next_chunk();
    call(context_.name(), api().download, chunk.bytes, source + first,
         std::min(kChunkBytes, bytes - first), stream);
    chunk.transferred.emplace(context_, stream);
  };
  request(0);
  for (std::int64_t done = 0; done < bytes; done += kChunkBytes) {
    Chunk& chunk = chunks_[last_];
    if (done + kChunkBytes < bytes) request(done + kChunkBytes);
    chunk.wait();
    std::memcpy(target + done, chunk.bytes, std::min(kChunkBytes, bytes - done));
  }
  return true;
}

}  // namespace frit::cuda
