#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace frit::cuda {

/// Makes this process use the stand-in for NVIDIA's libraries (tests/stand_in), which gives it two
/// GPUs. Returns why it cannot, or else an empty string.
std::string_view use_stand_in();

/// The calls that the stand-in has rejected since this was last asked, one on each line.
std::string take_rejections();

/// Counts the calls of some of the stand-in's functions, from when it is made.
class CallCounter {
 public:
  explicit CallCounter(std::vector<const char*> functions)
      : functions_(std::move(functions)), before_(total()) {}
  std::int64_t count() const { return total() - before_; }

 private:
  std::int64_t total() const;

  std::vector<const char*> functions_;
  std::int64_t before_;
};

}  // namespace frit::cuda
