#include "base/system_limits.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <limits>
#include <thread>

#include "base/fail.h"
#include "base/shape_math.h"
#include "base/text.h"
#include "frit/runtime.h"

namespace frit {
namespace {

// 0 if the file is missing or says "max", and -1 where version 1 has no limit.
std::int64_t number_in(const std::string& file) {
  std::int64_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

void tighten(std::optional<std::int64_t>& limit, std::int64_t value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

void read_group(const std::string& folder, ContainerLimits& limits) {
  std::int64_t quota = number_in(folder + "/cpu.cfs_quota_us");
  std::int64_t period = number_in(folder + "/cpu.cfs_period_us");
  std::ifstream(folder + "/cpu.max") >> quota >> period;
  if (quota > 0 && period > 0) tighten(limits.cores, divide_rounding_up(quota, period));
  tighten(limits.memory_bytes, number_in(folder + "/memory.max"));
  tighten(limits.memory_bytes, number_in(folder + "/memory.limit_in_bytes"));
}

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool can_map(std::int64_t bytes) {
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapped != MAP_FAILED && munmap(mapped, bytes) == 0;
}

bool has_limits() { return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA); }

constinit thread_local bool is_known_unlimited = false;

}  // namespace

ContainerLimits container_limits(const std::string& root) {
  ContainerLimits limits;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // A line is "number:controllers:path". Version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(memberships, number, ':') &&
                                              std::getline(memberships, controllers, ':') &&
                                              std::getline(memberships, path);) {
    const std::string mount = concat(root, "/sys/fs/cgroup/", controllers);
    // A container may see the host's path and have only its own group mounted, at the top.
    for (; path.starts_with('/'); path.erase(path.rfind('/'))) read_group(mount + path, limits);
    read_group(mount, limits);
  }
  return limits;
}

int usable_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(
      std::max<std::int64_t>(std::min(cores, container_limits().cores.value_or(cores)), 1));
}

std::int64_t usable_memory_bytes() {
  // Not a guarded static, whose lock a forked child could inherit.
  static constinit std::atomic<std::int64_t> known = 0;
  if (known != 0) return known;
  struct sysinfo system = {};
  if (sysinfo(&system) != 0) return std::numeric_limits<std::int64_t>::max();
  const auto memory = static_cast<std::int64_t>(system.totalram * system.mem_unit);
  const auto swap = static_cast<std::int64_t>(system.totalswap * system.mem_unit);
  return known = std::min(memory, container_limits().memory_bytes.value_or(memory)) + swap;
}

SteadyLimits::SteadyLimits() : was_unlimited_(std::exchange(is_known_unlimited, !has_limits())) {}

SteadyLimits::~SteadyLimits() { is_known_unlimited = was_unlimited_; }

void require_headroom(std::int64_t bytes, std::string_view purpose) {
  if (is_known_unlimited || !has_limits() || can_map(bytes)) return;
  clear_memory_pool();
  if (!can_map(bytes)) fail(ErrorKind::Memory, "unable to allocate ", bytes, " bytes ", purpose);
}

}  // namespace frit
