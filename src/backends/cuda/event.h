#pragma once

#include "backends/cuda/context.h"
#include "device/driver.h"

namespace frit::cuda {

class Event final : public device::Event {
 public:
  /// One that has yet to be recorded.
  explicit Event(const Context& context);
  /// The point that a stream has reached now.
  Event(const Context& context, Handle stream);
  ~Event() override;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  bool has_happened() const override;
  void wait() const override;
  /// Makes later work on a stream wait for it.
  void hold_back(Handle stream) const;
  Handle native() const { return handle_; }

 private:
  const Context& context_;
  Handle handle_ = nullptr;
};

}  // namespace frit::cuda
