#include "frit/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <optional>

#include "base/text.h"
#include "frit/elementwise.h"
#include "frit/error.h"
#include "frit/reductions.h"
#include "runtime/units.h"

namespace frit {
namespace {

using Row = Comparison::Row;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

void add_difference(Row& row, const Array& expected, const Array& actual) {
  if (actual.type() != expected.type()) {
    row = {.device = row.device, .timing = row.timing, .difference = kInfinity};
    return;
  }
  if (actual.size() == 0) return;
  const Array are_nans = logical_and(isnan(actual), isnan(expected));
  const Array agrees = logical_or(equal(actual, expected), are_nans);
  Array has_same_bits = agrees;
  if (is_float(actual.dtype())) {
    const Array has_same_sign = equal(signbit(actual), signbit(expected));
    has_same_bits = logical_and(agrees, logical_or(has_same_sign, are_nans));
  }
  if (all(has_same_bits).item<bool>()) return;
  const DType wide = promote_types(actual.dtype(), DType::Float64);
  const Array distance = abs(actual.astype(wide) - expected.astype(wide));
  const auto largest = max(where(agrees, 0, distance)).item<double>();
  row.is_identical = false;
  row.difference = std::max(row.difference, std::isnan(largest) ? kInfinity : largest);
}

// Returns the first call's results on the CPU. Later calls may see updated arguments.
flat::Arrays time_calls(Row& row, const std::function<flat::Arrays()>& call) {
  std::optional<flat::Arrays> first;
  row.timing = flat::timeit([&] {
    flat::Arrays results = call();
    eval(results);
    if (!first) first = std::move(results);
  });
  for (Array& result : *first) result = result.to_device({});
  return *first;
}

std::string difference_text(const Row& row) {
  if (row.device.is_cpu()) return "";
  if (row.is_identical) return "same bits";
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.3g", row.difference);
  return concat("differs by up to ", digits.data());
}

}  // namespace

Comparison flat::compare(const std::function<std::function<Arrays()>(Device)>& prepare) {
  Comparison comparison;
  Arrays expected;
  for (const Device device : devices()) {
    Row& row = comparison.rows.emplace_back(Row{.device = device});
    Arrays results;
    try {
      const DefaultDevice scope(device);
      results = time_calls(row, prepare(device));
    } catch (const Error& error) {
      const bool is_unable = error.kind() == ErrorKind::Device || error.kind() == ErrorKind::Memory;
      if (device.is_cpu() || !is_unable) throw;
      row.error = error.what();
      continue;
    }
    if (device.is_cpu()) expected = results;
    row.is_identical = results.size() == expected.size();
    if (!row.is_identical) row.difference = kInfinity;
    for (std::size_t i = 0; i < std::min(results.size(), expected.size()); ++i)
      add_difference(row, expected[i], results[i]);
  }
  return comparison;
}

std::string to_string(const Comparison& comparison) {
  using Cells = std::array<std::string, 6>;
  std::vector<Cells> table = {{"device", "name", "first call", "median", "speed-up", "results"}};
  for (const Row& row : comparison.rows) {
    Cells& cells = table.emplace_back(Cells{to_string(row.device), row.device.name()});
    cells[5] = row.error.empty() ? difference_text(row) : row.error;
    if (!row.error.empty()) continue;
    cells[2] = runtime::seconds_text(row.timing.first);
    cells[3] = runtime::seconds_text(row.timing.median);
    const double speed_up = comparison.rows[0].timing.median / row.timing.median;
    const double scale = speed_up < 1 ? 1000 : 10;
    cells[4] = concat(std::round(speed_up * scale) / scale, 'x');
  }
  std::array<std::size_t, 6> widths{};
  for (const Cells& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  return join(table, "\n", [&](const Cells& cells) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i)
      append(line, cells[i], std::string(widths[i] + 2 - cells[i].size(), ' '));
    return line.erase(line.find_last_not_of(' ') + 1);
  });
}

}  // namespace frit
