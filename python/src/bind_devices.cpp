#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "binding.h"
#include "frit/device.h"
#include "frit/stream.h"
#include "runtime/devices/streams.h"

namespace frit::python {
namespace {

// Python decides when a scope ends, and not the collector.
struct OpenDefault {
  explicit OpenDefault(Device device) : scope(std::in_place, device) {}
  std::optional<DefaultDevice> scope;
};

struct OpenStream {
  explicit OpenStream(const Stream& stream) : scope(std::in_place, stream) {}
  std::optional<StreamScope> scope;
};

Device device_or_default(nb::handle device) {
  return device.is_none() ? default_device() : to_device(device);
}

void synchronize_live(const Anything& name) {
  const Device device = device_or_default(name);
  graph::Nodes nodes;
  for (Array& value : Handle::live_values()) nodes.push_back(std::move(value).node());
  runtime::queue_live_work(nodes, device);
  synchronize(device);
}

void bind_streams(nb::module_& module) {
  nb::class_<Stream>(module, "_Stream")
      .def(
          "__init__",
          [](Stream* self, const Anything& device) {
            new (self) Stream(device_or_default(device));
          },
          "device"_a = nb::none())
      .def_prop_ro("device", &Stream::device, "The device that its work runs on.")
      .def_prop_ro("handle", &Stream::handle, "The CUstream or cl_command_queue, as an int.")
      .def("synchronize", &Stream::synchronize,
           "Queue the pending arrays that were made in its `with` blocks, and wait for its work.");
  nb::class_<OpenStream>(module, "_StreamScope")
      .def(nb::init<const Stream&>())
      .def("close", [](OpenStream& self) { self.scope.reset(); });
  module.def("synchronize", synchronize_live, "device"_a = nb::none(),
             "Queue every pending array on the device, and wait for the current stream there.");
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device", nb::is_final(),
                     "A place where arrays are stored and computed. Get one from frit.device.")
      .def(nb::init<std::string_view>(), "name"_a)
      .def_prop_ro(
          "platform", [](Device self) { return name(self.platform()); },
          "'cpu', 'cuda' or 'opencl'.")
      .def_prop_ro("index", &Device::index, "Its number among its platform's devices.")
      .def_prop_ro("is_gpu", &Device::is_gpu, "False also for an OpenCL device on the CPU.")
      .def_prop_ro("name", &Device::name, "The maker's name for the processor.")
      .def_prop_ro("memory", &Device::memory, "The bytes of memory that it has.")
      .def_prop_ro("has_float64", &Device::has_float64)
      .def_prop_ro("is_exact", &Device::is_exact, "Whether it gives the CPU's bits.")
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](Device self) {
             return (static_cast<int>(self.platform()) * Device::kMaxPerPlatform) + self.index();
           })
      .def("__str__", [](Device self) { return to_string(self); })
      .def("__repr__", [](Device self) { return concat("frit.device('", to_string(self), "')"); });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device(module);
  bind_streams(module);
  module.def("_why_unavailable", [](std::string_view platform) {
    return why_unavailable(choose<Platform>("platform", platform, {"cpu", "cuda", "opencl"}));
  });
  module.def(
      "device", [](const Anything& name) { return to_device(name); }, "name"_a,
      "The device 'cpu', 'cuda:0', 'opencl:0', or 'gpu' for the first real GPU. One that cannot be "
      "used raises DeviceError with the cause.");
  module.def("devices", devices, "Every device that frit can use, the CPU first.");
  module.def("get_default_device", default_device, "The device that new arrays are made on.");
  nb::class_<OpenDefault>(module, "_DefaultDevice")
      .def(nb::init<Device>())
      .def("close", [](OpenDefault& self) { self.scope.reset(); });
}

}  // namespace frit::python
