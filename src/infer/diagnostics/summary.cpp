#include <algorithm>

#include "base/fail.h"
#include "frit/diagnostics.h"
#include "frit/reductions.h"
#include "infer/diagnostics/mixing.h"
#include "infer/diagnostics/worst.h"

namespace frit::infer {
namespace {

constexpr std::size_t kCellWidth = 10;

struct Line {
  std::string label;
  std::vector<std::string> cells;
};

void add_site(std::vector<Line>& lines, const std::string& site, const Named& columns,
              std::int64_t most_rows) {
  const Array& means = columns.arrays[0];
  const std::int64_t shown = std::clamp<std::int64_t>(most_rows, 0, means.size());
  const std::size_t first = lines.size();
  for (std::int64_t i = 0; i < shown; ++i) lines.push_back({element_name(site, means.shape(), i)});
  for (const std::string& column : columns.names) {
    const std::vector<double> values = columns[column].to_vector<double>();
    for (std::int64_t i = 0; i < shown; ++i) {
      lines[first + i].cells.push_back(cell_text(column, values[i]));
    }
  }
  if (shown < means.size()) lines.push_back({"...", {concat(means.size() - shown, " more")}});
}

Worst worst(const Summary& summary, std::string_view column, double sign) {
  Worst found(sign);
  for (std::size_t site = 0; site < summary.sites.size(); ++site) {
    const Array& array = summary.columns[site][column];
    const std::vector<double> values = array.to_vector<double>();
    for (std::int64_t i = 0; i < array.size(); ++i) {
      found.offer(column, values[i], summary.sites[site], array.shape(), i);
    }
  }
  return found;
}

}  // namespace

const Named& Summary::operator[](std::string_view site) const {
  const auto found = std::ranges::find(sites, site);
  if (found == sites.end()) {
    fail(ErrorKind::Value, "summary: there is no site '", site,
         "'. There are: ", join(sites, ", "));
  }
  return columns[found - sites.begin()];
}

Summary summary(const Fit& fit) {
  Summary result{.sites = fit.draws.names};
  for (const Array& draws : fit.draws.arrays)
    result.columns.push_back(describe(draws, fit.superchains));
  if (!fit.stats.arrays.empty()) result.draws = fit.stats.arrays[0].size();
  if (const Array* diverging = fit.stats.find("diverging"))
    result.divergences = count_nonzero(*diverging).item<std::int64_t>();
  return result;
}

std::string to_string(const Summary& summary, std::int64_t rows_per_site) {
  std::vector<Line> lines;
  if (!summary.sites.empty()) lines.push_back({"", summary.columns[0].names});
  for (std::size_t i = 0; i < summary.sites.size(); ++i) {
    add_site(lines, summary.sites[i], summary.columns[i], rows_per_site);
  }
  std::size_t label_width = 0;
  for (const Line& line : lines) label_width = std::max(label_width, line.label.size());
  std::string text;
  for (const auto& [label, cells] : lines) {
    append(text, label, std::string(label_width - label.size(), ' '));
    for (const std::string& cell : cells) {
      append(text, std::string(kCellWidth - std::min(cell.size(), kCellWidth - 1), ' '), cell);
    }
    text += '\n';
  }
  const Worst reduction = worst(summary, "r_hat", 1);
  append(text, "Largest r_hat ", reduction.text, ", least ess_bulk ",
         worst(summary, "ess_bulk", -1).text, ", divergences ", summary.divergences, " of ",
         summary.draws, '.');
  if (reduction.value > kLargestGoodReduction) {
    append(text, "\nAn r_hat above ", kLargestGoodReduction, " asks for longer chains.");
  }
  if (summary.divergences > 0) {
    text += "\nDivergences can bias the draws: raise target_accept, or reparameterise the model.";
  }
  return text;
}

}  // namespace frit::infer
