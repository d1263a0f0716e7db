#include "backends/cuda/event.h"

namespace frit::cuda {

Event::Event(const Context& context) : context_(context) {
  ContextScope(context).call(api().create_event, &handle_, kWithoutTiming);
}

Event::Event(const Context& context, Handle stream) : Event(context) {
  ContextScope(context).call(api().record_event, handle_, stream);
}

Event::~Event() {
  release(context_, [&](const ContextScope& scope) { scope.call(api().destroy_event, handle_); });
}

bool Event::has_happened() const {
  const ContextScope scope(context_);
  const Status status = api().query_event(handle_);
  if (status != kSuccess && status != kNotReady)
    report(context_.name(), api().query_event.symbol(), status);
  return status == kSuccess;
}

void Event::wait() const { ContextScope(context_).call(api().synchronize_event, handle_); }

void Event::hold_back(Handle stream) const {
  ContextScope(context_).call(api().stream_wait, stream, handle_, 0);
}

}  // namespace frit::cuda
