#include "machine.h"

namespace stand_in {
namespace {

struct Event {
  Device* device;
  Clock clock;
  /// The first query after a record says "not ready".
  bool is_fresh = false;
};

struct Streams {
  Handles<Stream> created;
  std::map<const Device*, Stream> defaults;
  int count = 0;
};

Handles<Event>& events() { return global<Handles<Event>>(); }

}  // namespace

Stream& stream_at(CUstream handle) {
  Device& device = current_device();
  auto& streams = global<Streams>();
  Stream& legacy =
      streams.defaults.try_emplace(&device, Stream{&device, -1 - device.index, true}).first->second;
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    legacy.clock.join(device.queued_on_blocking_streams);
    return legacy;
  }
  Stream& stream = streams.created.at(handle);
  require(stream.device == &device, CUDA_ERROR_INVALID_HANDLE, "another context's stream");
  if (stream.is_blocking) stream.clock.join(legacy.clock);
  return stream;
}

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    auto& streams = global<Streams>();
    streams.created.add(stream, {&current_device(), ++streams.count, flags == CU_STREAM_DEFAULT});
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return enter(__func__, [&] {
    stream_at(stream);
    global<Streams>().created.remove(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, [&] { global<Machine>().waited.join(stream_at(stream).clock); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    stream_at(stream).clock.join(events().at(event).clock);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return enter(__func__, [&] { events().add(event, {&current_device()}); });
}

CUresult cuEventDestroy(CUevent event) {
  return enter(__func__, [&] {
    current_device();
    events().remove(event);
  });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return enter(__func__, [&] {
    Event& event = events().at(handle);
    require(event.device == &current_device(), CUDA_ERROR_INVALID_HANDLE,
            "another context's event");
    event.clock = stream_at(stream).clock;
    event.is_fresh = true;
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent handle) {
  return enter(__func__, [&] {
    Event& event = events().at(handle);
    require(event.device == reinterpret_cast<Device*>(context), CUDA_ERROR_INVALID_HANDLE,
            "another context's event");
    event.clock = event.device->queued;
    event.is_fresh = true;
  });
}

CUresult cuEventQuery(CUevent handle) {
  return enter(__func__, [&] {
    current_device();
    Event& event = events().at(handle);
    const bool is_ready = !event.is_fresh || global<Machine>().waited.has_seen(event.clock);
    event.is_fresh = false;
    if (!is_ready) throw Answer{CUDA_ERROR_NOT_READY};
    global<Machine>().waited.join(event.clock);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return enter(__func__, [&] {
    current_device();
    global<Machine>().waited.join(events().at(event).clock);
  });
}

}  // extern "C"
}  // namespace stand_in
