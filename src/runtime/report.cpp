#include "frit/report.h"

#include <array>
#include <cmath>

#include "base/text.h"
#include "runtime/units.h"

namespace frit {
namespace {

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return concat(count, ' ', count == 1 ? one : many);
}

std::string bytes_text(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  return concat(std::round(amount * 10) / 10, ' ', kUnits[unit]);
}

std::string_view form_text(LoopForm form) {
  switch (form) {
    case LoopForm::LaneWise: return "lane-wise";
    case LoopForm::SingleKernel: return "one native function";
    case LoopForm::KernelPerStep: return "kernels at each step";
  }
  return {};
}

}  // namespace

std::string runtime::seconds_text(double seconds) {
  constexpr std::array kUnits = {"s", "ms", "us"};
  std::size_t unit = 0;
  for (; seconds < 1 && unit + 1 < kUnits.size(); ++unit) seconds *= 1000;
  const double scale = seconds < 10 ? 100 : 10;
  return concat(std::round(seconds * scale) / scale, ' ', kUnits[unit]);
}

std::string to_string(const Report& report) {
  std::string text = concat(counted(report.launches, "launch", "launches"), " on ", report.device,
                            "; ", bytes_text(report.bytes_moved), " moved; ",
                            bytes_text(report.temporary_bytes), " of temporaries");
  if (!report.placement.empty()) append(text, "\ndevice=\"auto\" chose ", report.placement);
  for (const std::string& loop : report.source_loops) append(text, '\n', loop);
  for (std::size_t i = 0; i < report.kernels.size(); ++i) {
    const KernelReport& kernel = report.kernels[i];
    append(text, "\nkernel ", i, ": ", kernel.description, "\n  reads ",
           bytes_text(kernel.bytes_read), ", writes ", bytes_text(kernel.bytes_written));
    if (kernel.launches != 1) append(text, ", at each of ", kernel.launches, " launches");
  }
  for (std::size_t i = 0; i < report.loops.size(); ++i) {
    append(text, "\nloop ", i, ": ", form_text(report.loops[i].form), "\n  ",
           report.loops[i].reason);
  }
  return text;
}

}  // namespace frit
