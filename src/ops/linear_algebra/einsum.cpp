#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <string>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/contractions.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"
#include "ops/linear_algebra/products.h"

namespace frit {
namespace {

// One character for each axis: a letter, or for the axes of "..." the numbers ... 3, 2, 1, which
// all come before 'A'.
using Labels = std::string;
using Lengths = std::array<std::int64_t, 128>;

constexpr std::string_view kDots = "...";

struct Term {
  Array array;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Predicate>
Labels those_of(const Labels& labels, const Predicate& is_wanted) {
  Labels wanted;
  for (const char label : labels) {
    if (is_wanted(label) && !has(wanted, label)) wanted += label;
  }
  return wanted;
}

Labels unnamed(int count) {
  Labels labels;
  for (int label = count; label > 0; --label) labels += static_cast<char>(label);
  return labels;
}

int count_letters(std::string_view text) {
  return static_cast<int>(std::ranges::count_if(
      text, [](unsigned char each) { return each < 128 && std::isalpha(each); }));
}

Labels parse(std::string_view text, int unnamed_count) {
  const std::size_t dots = text.find(kDots);
  if (count_letters(text) + (dots == std::string_view::npos ? 0 : kDots.size()) != text.size()) {
    fail(ErrorKind::Value, "einsum: '", text, "' may hold only letters and one '...'");
  }
  Labels labels(text);
  return dots == std::string_view::npos
             ? labels
             : labels.replace(dots, kDots.size(), unnamed(unnamed_count));
}

std::vector<Term> parse_inputs(std::string_view text, const std::vector<Array>& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands)) {
    fail(ErrorKind::Value, "einsum: '", text, "' does not describe ", operands.size(), " operands");
  }
  const DType dtype = result_type(operands);
  std::vector<Term> terms;
  for (const Array& operand : operands) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    terms.push_back({asarray(operand, dtype), parse(own, operand.ndim() - count_letters(own))});
    if (std::ssize(terms.back().labels) != operand.ndim()) {
      fail(ErrorKind::Value, "einsum: '", own, "' does not fit shape ", operand.shape());
    }
  }
  return terms;
}

// Without "->", the result has the unnamed axes and then the letters that occur once, in order.
Labels parse_output(std::optional<std::string_view> text, Labels used) {
  const Labels spread = those_of(used, [](char label) { return label < 'A'; });
  const int unnamed_count = static_cast<int>(spread.size());
  if (!text) {
    std::ranges::sort(used);
    return unnamed(unnamed_count) + those_of(used, [&](char label) {
             return label >= 'A' && std::ranges::count(used, label) == 1;
           });
  }
  const Labels labels = parse(*text, unnamed_count);
  if (those_of(labels, [&](char label) { return has(used, label); }) != labels ||
      !std::ranges::all_of(spread, [&](char label) { return has(labels, label); })) {
    fail(ErrorKind::Value, "einsum: the output '", *text,
         "' must keep any '...' and use only letters of the inputs, once each");
  }
  return labels;
}

Lengths measure(const std::vector<Term>& terms) {
  Lengths lengths;
  lengths.fill(1);
  for (const auto& [array, labels] : terms) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const std::int64_t own = array.shape()[axis];
      std::int64_t& known = lengths[labels[axis]];
      if (known == 1) known = own;
      if ((own != known && own != 1) || own != array.shape()[labels.find(labels[axis])]) {
        fail(ErrorKind::Value, "einsum: axis ", axis, " of shape ", array.shape(),
             " differs in length from another axis with its label");
      }
    }
  }
  return lengths;
}

// Takes the diagonals of repeated labels, and drops the axes that only broadcast.
Term simplified(Term term, const Lengths& lengths) {
  for (std::size_t axis = 0; axis < term.labels.size();) {
    const char label = term.labels[axis];
    const std::size_t twin = term.labels.find(label, axis + 1);
    if (term.array.shape()[axis] != lengths[label]) {
      term.array = squeeze(term.array, static_cast<int>(axis));
      term.labels.erase(axis, 1);
    } else if (twin != Labels::npos) {
      term.array = diagonal(term.array, 0, static_cast<int>(axis), static_cast<int>(twin));
      term.labels.erase(twin, 1).erase(axis, 1).push_back(label);
    } else {
      ++axis;
    }
  }
  return term;
}

// The term with exactly these axes, summed over its others.
Array arranged(const Term& term, const Labels& labels) {
  const Labels summed = those_of(term.labels, [&](char label) { return !has(labels, label); });
  Dims order;
  for (const char label : summed + labels)
    order.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  Array moved = transpose(term.array, order);
  if (summed.empty()) return moved;
  return sum(moved, other_axes(static_cast<int>(summed.size()), {}), false, moved.dtype());
}

// The `kept` labels with the `summed` ones among them, each where it lies in `model`.
Labels interleaved(Labels kept, const Labels& summed, const Labels& model) {
  std::size_t place = 0;
  for (const char label : model) {
    if (has(summed, label)) kept.insert(place, 1, label);
    if (has(kept, label)) place = kept.find(label) + 1;
  }
  return kept;
}

Term product(const Term& x, const Term& y, const Labels& kept, const Lengths& lengths) {
  const Labels summed =
      those_of(x.labels, [&](char c) { return has(y.labels, c) && !has(kept, c); });
  const Labels labels = interleaved(kept, summed, (y.array.ndim() > x.array.ndim() ? y : x).labels);
  const auto spread = [&](const Term& term) {
    Shape shape;
    for (const char label : labels) shape.push_back(has(term.labels, label) ? lengths[label] : 1);
    return reshape(arranged(term, those_of(labels, [&](char c) { return has(term.labels, c); })),
                   shape);
  };
  Dims axes;
  for (const char label : summed) axes.push_back(static_cast<std::int64_t>(labels.find(label)));
  return {ops::sum_products(spread(x), spread(y), axes), kept};
}

// The labels of a pair of terms that the output or another term still needs.
Labels needed(const std::vector<Term>& terms, std::size_t i, std::size_t j, Labels elsewhere) {
  for (std::size_t other = 0; other < terms.size(); ++other) {
    if (other != i && other != j) elsewhere += terms[other].labels;
  }
  return those_of(terms[i].labels + terms[j].labels, [&](char c) { return has(elsewhere, c); });
}

void multiply_cheapest_pair(std::vector<Term>& terms, const Labels& output,
                            const Lengths& lengths) {
  std::pair<std::size_t, std::size_t> best = {0, 1};
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (std::size_t j = i + 1; j < terms.size(); ++j) {
      double size = 1;
      for (const char label : needed(terms, i, j, output))
        size *= static_cast<double>(lengths[label]);
      if (size < least) best = {i, j};
      least = std::min(least, size);
    }
  }
  const auto [i, j] = best;
  const Labels kept = terms.size() == 2 ? output : needed(terms, i, j, output);
  terms[i] = product(terms[i], terms[j], kept, lengths);
  terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  const ops::Composition composition;
  std::string spaceless(subscripts);
  std::erase(spaceless, ' ');
  const std::string_view text = spaceless;
  const std::size_t arrow = text.find("->");

  std::vector<Term> terms = parse_inputs(text.substr(0, arrow), operands);
  Labels used;
  for (const Term& term : terms) used += term.labels;
  const Labels output = parse_output(
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), used);
  const Lengths lengths = measure(terms);
  for (Term& term : terms) term = simplified(term, lengths);
  while (terms.size() > 1) multiply_cheapest_pair(terms, output, lengths);
  return composition.finish(arranged(terms[0], output));
}

}  // namespace frit
