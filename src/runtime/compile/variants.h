#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "device/backend.h"
#include "frit/device.h"
#include "graph/program.h"
#include "runtime/compile/job.h"

namespace frit::runtime {

/// The compiled forms of one program: one for each device and, on the CPU, for each vector width
/// and number of threads. Any thread may call any function. Plans live as long as this does.
class Variants {
 public:
  /// The program has no Checks.
  Variants(graph::ProgramPtr program, bool fast_math);
  ~Variants();
  Variants(const Variants&) = delete;
  Variants& operator=(const Variants&) = delete;

  /// The code for the device as it is set up now, if a compile has delivered it.
  const device::LoadedPlan* find(Device device);
  /// That code, compiled now if need be.
  const device::LoadedPlan& get(Device device);

  /// The job that is compiling for the CPU, or null.
  std::shared_ptr<Job> job();
  /// That job, started now if there is none.
  std::shared_ptr<Job> start_job();
  /// The code that the job has made, or null if it has not ended or has lost its thread. Raises
  /// the job's error. A job that has ended is forgotten, so another can start.
  const device::LoadedPlan* collect(const std::shared_ptr<Job>& job);

 private:
  struct Variant {
    int setting;
    std::unique_ptr<device::LoadedPlan> plan;
  };
  /// Only the job touches the variant, until it has ended.
  struct Unfinished {
    std::shared_ptr<Job> job;
    int setting;
    std::shared_ptr<Variant> variant;
  };

  const device::LoadedPlan* add(std::shared_ptr<Variant> variant);

  graph::ProgramPtr program_;
  bool fast_math_;
  /// Guarded by Lock::ExecutableCache. Variants are never removed, so `latest_` needs no lock.
  std::vector<std::shared_ptr<Variant>> finished_;
  std::vector<Unfinished> unfinished_;
  std::atomic<const Variant*> latest_ = nullptr;
};

}  // namespace frit::runtime
