#include "runtime/devices/devices.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <fstream>
#include <optional>

#include "backends/cuda/discover.h"
#include "backends/opencl/discover.h"
#include "base/fail.h"
#include "base/host_pool.h"
#include "device/allocation.h"
#include "frit/runtime.h"
#include "graph/placement.h"

namespace frit {
namespace {

constexpr std::array kDriverPlatforms = {Platform::Cuda, Platform::OpenCl};

// Never destroyed: arrays may outlive the destructors of statics.
const device::Discovery& discovery(Platform platform) {
  if (platform == Platform::Cuda) {
    static const auto& found = *new device::Discovery(cuda::discover());
    return found;
  }
  static const auto& found = *new device::Discovery(opencl::discover());
  return found;
}

std::vector<Device> devices_of(Platform platform) {
  std::vector<Device> found;
  for (const device::Driver* driver : discovery(platform).drivers) {
    if (driver->info().index < Device::kMaxPerPlatform)
      found.push_back(runtime::device_of(*driver));
  }
  return found;
}

std::string list_or_problem(Platform platform) {
  const std::vector<Device> found = devices_of(platform);
  if (found.empty()) return discovery(platform).problem;
  return "there is only " + join(found, " and ", [](Device each) {
           return concat(to_string(each), " (", each.name(), each.is_gpu() ? "" : ", no GPU", ')');
         });
}

Device first_gpu() {
  for (const Platform platform : kDriverPlatforms) {
    for (const Device each : devices_of(platform)) {
      if (each.is_gpu()) return each;
    }
  }
  fail(ErrorKind::Device,
       "device: cannot use 'gpu', since no GPU was found. CUDA: ", list_or_problem(Platform::Cuda),
       ". OpenCL: ", list_or_problem(Platform::OpenCl));
}

[[noreturn]] void fail_missing(Platform platform, int index) {
  fail(ErrorKind::Device, "device: cannot use '", name(platform), ':', index,
       "': ", list_or_problem(platform));
}

// "0" in "cuda:0", and 0 for "cuda" alone.
std::optional<int> parse_index(std::string_view text, std::string_view prefix) {
  if (text == prefix) return 0;
  if (!text.starts_with(prefix) || text[prefix.size()] != ':') return std::nullopt;
  int index = -1;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + prefix.size() + 1, end, index);
  return parsed.ptr == end && index >= 0 ? std::optional(index) : std::nullopt;
}

Device find_device(std::string_view text) {
  if (parse_index(text, "cpu") == 0) return {};
  if (parse_index(text, "gpu") == 0) return first_gpu();
  for (const Platform platform : kDriverPlatforms) {
    const std::optional<int> index = parse_index(text, name(platform));
    if (!index) continue;
    if (*index >= Device::kMaxPerPlatform) fail_missing(platform, *index);
    return runtime::device_of(runtime::driver_of({platform, *index}));
  }
  fail(ErrorKind::Value, "device: there is no device '", text,
       "'. Use 'cpu', 'gpu', or a name such as 'cuda:0' or 'opencl:0'");
}

[[maybe_unused]] const bool kFinderIsSet = (graph::set_device_finder(find_device), true);

std::string cpu_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  utsname system = {};
  uname(&system);
  return system.machine;
}

}  // namespace

Device::Device(std::string_view name) : Device(find_device(name)) {}

bool Device::is_gpu() const { return !is_cpu() && runtime::driver_of(*this).info().is_gpu; }

std::string Device::name() const {
  return is_cpu() ? cpu_name() : runtime::driver_of(*this).info().name;
}

std::int64_t Device::memory() const {
  if (is_cpu()) return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return runtime::driver_of(*this).info().memory_bytes;
}

bool Device::has_float64() const {
  return is_cpu() || runtime::driver_of(*this).info().has_float64;
}

bool Device::is_exact() const { return is_cpu() || runtime::driver_of(*this).info().is_exact; }

std::vector<Device> devices() {
  std::vector<Device> found = {Device()};
  for (const Platform platform : kDriverPlatforms) {
    for (const Device each : devices_of(platform)) found.push_back(each);
  }
  return found;
}

std::string why_unavailable(Platform platform) {
  return platform == Platform::Cpu ? "" : discovery(platform).problem;
}

void clear_memory_pool() {
  clear_host_pool();
  device::clear_device_pools();
}

namespace runtime {

device::Driver& driver_of(Device device) {
  ensure(device.platform() != Platform::Cpu, "the CPU has no driver");
  for (device::Driver* driver : discovery(device.platform()).drivers) {
    if (driver->info().index == device.index()) return *driver;
  }
  fail_missing(device.platform(), device.index());
}

Device device_of(const device::Driver& driver) {
  const device::DriverInfo& info = driver.info();
  return {info.dialect == device::Dialect::Cuda ? Platform::Cuda : Platform::OpenCl, info.index};
}

Device device_of(const Storage& storage) {
  const device::Allocation* allocation = storage.buffer->allocation();
  return allocation == nullptr ? Device() : device_of(allocation->driver());
}

}  // namespace runtime
}  // namespace frit
