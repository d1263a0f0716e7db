#include "transforms/autodiff/cofactors.h"

#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "graph/routine_calls.h"

namespace frit::transforms {
namespace {

Array for_each_element(const Array& of_matrix) {
  return expand_dims(expand_dims(of_matrix, -1), -1);
}

Array determinant_of(const Array& a) { return Array(graph::determinant(a.node())[2]); }

// As polynomials, so that derivatives of every order are right too.
Array small_cofactors(const Array& a) {
  const auto after = [&](std::int64_t rows, std::int64_t columns) {
    return roll(roll(a, {-rows}, -2), {-columns}, -1);
  };
  const std::int64_t side = a.shape().back();
  if (side == 3) return (after(1, 1) * after(2, 2)) - (after(1, 2) * after(2, 1));
  if (side == 2) return where(eye(2, {}, 0, DType::Bool), after(1, 1), -after(1, 1));
  return ones(a.shape(), a.dtype());
}

// Each singular value is replaced by the product of the others, so nothing is divided.
Array cofactors_by_svd(const Array& a) {
  const auto parts = graph::svd(a.node(), graph::Factors::Full);
  const Array u(parts[1]);
  const Array vh(parts[2]);
  const Array is_own = eye(a.shape().back(), {}, 0, DType::Bool);
  const Array others = prod(where(is_own, 1, expand_dims(Array(parts[0]), -2)), -1);
  const Array sign = determinant_of(u) * determinant_of(vh);
  return for_each_element(sign) * conj(matmul(u * expand_dims(others, -2), vh));
}

// For each row or column, the power of two that is nearest to its size among the others.
Array relative_octaves(const Array& a, int along) {
  const Array largest = max(abs(a), along, true);
  const Array is_used = largest > 0;
  const Array octaves = log2(where(is_used, largest, 1));
  const auto total = [](const Array& x) { return sum(x, {-2, -1}, true); };
  const Array typical = total(octaves) / maximum(total(is_used.astype(octaves.dtype())), 1);
  return where(is_used, round(octaves - typical), 0);
}

// The rows and columns of the matrices for which `is_uneven` holds are brought to one size first.
Array cofactors_in_even_units(const Array& a, const Array& is_uneven) {
  const Array of_rows = where(is_uneven, relative_octaves(a, -1), 0);
  const Array of_columns = where(is_uneven, relative_octaves(a * exp2(-of_rows), -2), 0);
  const Array of_elements = of_rows + of_columns;
  const Array of_determinant = sum(of_rows, -2, true) + sum(of_columns, -1, true);
  return cofactors_by_svd(a * exp2(-of_elements)) * exp2(of_determinant - of_elements);
}

// A solve with a singular matrix would spoil the next derivative, even where it is not chosen.
Array cofactors_by_inverse(const Array& a, const Array& is_chosen) {
  const Array identity = broadcast_to(eye(a.shape().back(), {}, 0, a.dtype()), a.shape());
  const Array chosen = matrix_transpose(where(is_chosen, a, identity));
  return for_each_element(determinant_of(chosen)) *
         Array(graph::solve(chosen.node(), identity.node())[0]);
}

}  // namespace

Array cofactors(const Array& a, const Array& inverse) {
  if (a.shape().back() <= 3) return small_cofactors(a);
  // Up to these condition numbers, the determinant times the inverse keeps half of its digits.
  const double worst = graph::real_part(a.node())->dtype() == DType::Float32 ? 4e3 : 1e8;
  const auto largest = [](const Array& matrices) { return max(abs(matrices), {-2, -1}, true); };
  const Array is_sound = largest(a) * largest(inverse) < worst;
  const auto with_care = [&] {
    // An SVD copes with one small singular value. It loses several, as mixed units make them, and
    // has no derivative at equal ones. The inverse then serves, if only the units are at fault.
    const Array values = expand_dims(Array(graph::svd(a.node(), graph::Factors::None)[0]), -2);
    const Array has_several_small =
        values[{kEllipsis, Slice{-2, -1}}] * worst < values[{kEllipsis, Slice{0, 1}}];
    const Array has_equal = any(-diff(values) * worst < values[{kEllipsis, Slice{1}}], -1, true);
    const Array is_sound_in_its_units =
        (largest(a * inverse) < worst) & for_each_element(determinant_of(a) != 0);
    const Array inverts = is_sound | (is_sound_in_its_units & (has_several_small | has_equal));
    return where(inverts, cofactors_by_inverse(a, inverts),
                 cofactors_in_even_units(a, has_several_small));
  };
  return cond(all(is_sound), [&] { return cofactors_by_inverse(a, is_sound); }, with_care);
}

}  // namespace frit::transforms
