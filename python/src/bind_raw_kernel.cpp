#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "base/text.h"
#include "binding.h"
#include "frit/raw_kernel.h"
#include "loan.h"
#include "tracing/leaves.h"

namespace frit::python {
namespace {

// An object among the arguments, however often it is passed.
struct Slot {
  nb::object source;
  Array value;
  bool is_updated = false;
};

bool is_writable(nb::handle object) {
  if (const Handle* handle = as_handle(object)) return handle->is_writable();
  return is_mutable_array(object) && nb::cast<bool>(object.attr("flags").attr("writeable"));
}

void launch(const RawKernel& kernel, const nb::args& objects, Dims grid, Dims block,
            std::int64_t shared_bytes) {
  std::vector<Slot> slots;
  slots.reserve(objects.size());
  Objects sources;
  std::vector<Slot*> passed;
  for (const nb::object& object : items_of(objects)) {
    auto slot =
        std::ranges::find_if(slots, [&](const Slot& each) { return each.source.is(object); });
    if (slot == slots.end()) {
      slot = slots.insert(slot, {.source = object, .value = to_array(object)});
      sources.push_back(object);
    }
    slot->is_updated |= kernel.updates(passed.size()) && is_writable(object);
    passed.push_back(&*slot);
  }
  std::vector<RawKernel::Argument> arguments;
  arguments.reserve(passed.size());
  for (Slot* slot : passed) {
    arguments.push_back(slot->is_updated ? RawKernel::Argument(slot->value)
                                         : RawKernel::Argument(std::as_const(slot->value)));
  }
  const auto name = [&](std::size_t slot) {
    return concat("argument ", std::ranges::find(passed, &slots[slot]) - passed.begin());
  };
  std::vector<Slot*> updated;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (!slots[i].is_updated) continue;
    require_updatable("RawKernel", sources, i, name);
    updated.push_back(&slots[i]);
  }

  // The kernel can use an array's own buffer only while nothing else refers to it.
  std::vector<std::optional<Loan>> loans(updated.size());
  for (std::size_t i = 0; i < updated.size(); ++i) {
    if (Handle* handle = as_handle(updated[i]->source))
      loans[i].emplace(*handle, updated[i]->value.node());
  }
  kernel(arguments, {std::move(grid), std::move(block), shared_bytes});
  std::vector<const Slot*> not_lent;
  for (std::size_t i = 0; i < updated.size(); ++i) {
    if (loans[i] && loans[i]->is_open()) {
      loans[i]->repay(updated[i]->value.node());
    } else {
      not_lent.push_back(updated[i]);
    }
  }
  for (const Slot* slot : not_lent) write_back(slot->source, slot->value);
}

}  // namespace

void bind_raw_kernel(nb::module_& module) {
  nb::class_<RawKernel>(module, "RawKernel",
                        "Your own kernel, in CUDA C or OpenCL C, whichever the device takes.")
      .def(
          "__init__",
          [](RawKernel* self, std::string_view source, std::string_view name,
             const Anything& device,
             bool fast_math) { new (self) RawKernel(source, name, to_device(device), fast_math); },
          "source"_a, "name"_a, "device"_a = "gpu", nb::kw_only(), "fast_math"_a = false,
          "Compile it. A source that is wrong raises ValueError with the compiler's log.")
      .def_prop_ro("device", &RawKernel::device, "The device that it was compiled for.")
      .def("__call__", launch, "arguments"_a, "grid"_a, "block"_a, "shared_bytes"_a = 0,
           "Queue the kernel, which updates its array arguments in place. The grid counts blocks.");
}

}  // namespace frit::python
