#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

/// A stand-in for NVIDIA's libraries, which runs everything on the host and is stricter than they
/// are. Work runs as soon as it is queued, but counts as unfinished until something waits for it.
namespace stand_in {

/// A call that NVIDIA's libraries would refuse, or whose result they would leave to chance.
struct Rejection {
  CUresult status;
  std::string reason;
};

void require(bool condition, CUresult status, const char* reason);

/// Runs an entry point under the one lock. A Rejection is logged, and becomes the status.
CUresult enter(const char* function, const std::function<void()>& body);

/// Throw one of these for an ordinary answer, such as "not ready" or "out of memory".
struct Answer {
  CUresult status;
};

/// For each stream, how many of its operations are known to have finished.
class Clock {
 public:
  struct Time {
    int stream = 0;
    std::int64_t step = 0;
  };

  Time advance(int stream) { return {stream, ++steps_[stream]}; }
  void join(const Clock& other);
  bool has_seen(Time time) const;
  bool has_seen(const Clock& other) const;

 private:
  std::map<int, std::int64_t> steps_;
};

/// A GPU, which is also its primary context.
struct Device {
  int index;
  int architecture;
  std::size_t memory_bytes;
  std::size_t used_bytes = 0;
  bool is_retained = false;
  /// A kernel's fault, which every later call returns.
  CUresult fault = CUDA_SUCCESS;
  Clock queued;
  /// What the legacy default stream waits for.
  Clock queued_on_blocking_streams;
};

struct Stream {
  Device* device;
  int number;
  /// Whether it and the legacy default stream wait for each other.
  bool is_blocking;
  Clock clock;
};

struct Allocation {
  Device* device;
  std::size_t bytes;
  bool is_freed = false;
  /// Whether it is from the driver's pool, which allocates and frees in a stream's order.
  bool is_pooled = false;
  Clock::Time last_write;
  std::vector<Clock::Time> reads;
};

/// Objects behind handles. No handle is used twice, so a stale one is always noticed.
template <class Object>
class Handles {
 public:
  template <class Handle>
  void add(Handle* handle, Object object) {
    *handle = reinterpret_cast<Handle>(objects_.emplace(++last_, std::move(object)).first->first);
  }
  Object& at(const void* handle) {
    const auto found = objects_.find(reinterpret_cast<std::uintptr_t>(handle));
    require(found != objects_.end(), CUDA_ERROR_INVALID_HANDLE, "an unknown or destroyed handle");
    return found->second;
  }
  void remove(const void* handle) {
    at(handle);
    objects_.erase(reinterpret_cast<std::uintptr_t>(handle));
  }

 private:
  std::map<std::uintptr_t, Object> objects_;
  std::uintptr_t last_ = 0x100;  // above the default streams' numbers
};

/// The state of a part of the stand-in. It is never destroyed, as frit releases things at exit.
template <class State>
State& global() {
  static State& state = *new State;
  return state;
}

struct Machine {
  std::vector<Device> devices;
  /// The work that the host has waited for.
  Clock waited;
  std::map<CUdeviceptr, Allocation> allocations;
};

/// The device of this thread's context. Rejects a missing context, and answers with its fault.
Device& current_device();

/// A stream of the current context, or its default stream.
Stream& stream_at(CUstream handle);

/// One operation on a stream. The host can touch device memory only while one that uses it is open.
class Work {
 public:
  explicit Work(CUstream handle);
  ~Work();
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  /// Rejects memory that is freed, too short, on another device, or in use by unawaited work.
  void use(const void* first, std::size_t bytes, bool writes);
  Clock::Time time() const { return time_; }

 private:
  Stream& stream_;
  Clock::Time time_;
  std::vector<CUdeviceptr> opened_;
};

}  // namespace stand_in
