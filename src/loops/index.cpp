#include "loops/index.h"

#include <algorithm>

namespace frit::loops {

Index operator+(const Index& left, const Index& right) {
  Index sum = left + right.constant;
  for (const Index::Term& term : right.terms) {
    auto* place = std::ranges::lower_bound(sum.terms, term.value, {}, &Index::Term::value);
    if (place == sum.terms.end() || place->value != term.value) {
      sum.terms.insert(place, term);
    } else {
      place->coefficient += term.coefficient;
      if (place->coefficient == 0) sum.terms.erase(place);
    }
  }
  return sum;
}

Index operator*(Index index, std::int64_t factor) {
  if (factor == 0) return {};
  index.constant *= factor;
  for (Index::Term& term : index.terms) term.coefficient *= factor;
  return index;
}

}  // namespace frit::loops
