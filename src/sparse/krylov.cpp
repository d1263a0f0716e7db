#include "sparse/krylov.h"

#include "frit/linalg.h"

namespace frit::sparse::linalg {
namespace {

using namespace solvers;

struct Progress {
  Array x;
  Array residual;
  Array error;
  Array iterations;

  auto fields() { return std::tie(x, residual, error, iterations); }

  static Progress first(const System& system) {
    return {system.x0, system.first_residual, length(system.first_residual), integer(0)};
  }
  Progress moved_to(const Array& next, const Array& next_residual) const {
    return {next, next_residual, length(next_residual), iterations + 1};
  }
  // NaN ends it too.
  Array goes_on(const System& system) const {
    return (error > system.tolerance) & (error < kInfinity) & (iterations < system.most_iterations);
  }
  Solution solution(const System& system) const {
    return {
        x, where(isfinite(error), where(error <= system.tolerance, 0, maximum(iterations, 1)), -1)};
  }
};

// An orthonormal basis of the Krylov space, with the QR factors of the operator in it.
struct Arnoldi {
  Array basis;
  Array rotation;
  // Row j holds column j of R.
  Array columns;
  Array size;

  auto fields() { return std::tie(basis, rotation, columns, size); }
};

Array normalised(const Array& x, const Array& norm) { return x * where(norm == 0, 0, 1 / norm); }

Arnoldi extended(const System& system, const Arnoldi& space) {
  const Array& j = space.size;
  const auto remove_part = [&](const Array& i, const std::pair<Array, Array>& state) {
    const Array direction = row_at(space.basis, i);
    const Array part = inner_product(direction, state.first);
    return std::pair(state.first - (part * direction), with_row(state.second, i, part));
  };
  const auto [rest, parts] =
      fori_loop(integer(0), j + 1, remove_part,
                std::pair(system.a(system.precondition(row_at(space.basis, j))),
                          zeros_like(space.rotation[0])));
  const Array below = length(rest);
  const Array column = frit::sum(space.rotation * parts, 1);
  const Array above = row_at(column, j);
  const Array radius = hypot(abs(above), below);
  // A singular operator leaves nothing to turn, and a radius of 0 then ends the cycle.
  const Array cosine = normalised(above, radius);
  const Array sine = normalised(below, radius);
  const Array upper = row_at(space.rotation, j);
  const Array lower = row_at(space.rotation, j + 1);
  const Array turned =
      with_row(with_row(space.rotation, j, (conj(cosine) * upper) + (sine * lower)), j + 1,
               (cosine * lower) - (sine * upper));
  return {with_row(space.basis, j + 1, normalised(rest, below)), turned,
          with_row(space.columns, j, with_row(column, j, where(radius == 0, 1, radius))), j + 1};
}

// The preconditioner acts on the right, so the residual that is minimised is the true one.
Progress gmres_cycle(const System& system, const Progress& start) {
  const std::int64_t most = std::min(system.restart, system.b.size());
  const DType dtype = system.b.dtype();
  const Array identity = eye(most + 1, {}, 0, dtype);
  const Arnoldi first{
      with_row(zeros({most + 1, system.b.size()}, dtype), integer(0), start.residual / start.error),
      identity, identity, integer(0)};
  const auto goes_on = [&](const Arnoldi& space) {
    return (space.size < most) &
           (abs(row_at(space.rotation, space.size)[0]) * start.error > system.tolerance);
  };
  const Arnoldi last =
      while_loop(goes_on, [&](const Arnoldi& space) { return extended(system, space); }, first);
  const Array right =
      where(arange(most + 1) < last.size, last.rotation[{Slice{}, 0}] * start.error, 0);
  const Array weights = frit::linalg::solve_triangular(frit::transpose(last.columns), right,
                                                       frit::linalg::Triangle::Upper, false, false);
  const Array x = start.x + system.precondition(frit::sum(expand_dims(weights, 1) * last.basis, 0));
  return start.moved_to(x, system.b - system.a(x));
}

}  // namespace

Solution iterate_cg(const System& system) {
  // With the last direction, and the last product of the residual with its preconditioned form.
  using State = std::tuple<Progress, Array, Array>;
  const auto product_of = [&](const Array& residual) {
    return real(inner_product(residual, system.precondition(residual)));
  };
  const auto step = [&](const State& state) {
    const auto& [now, direction, product] = state;
    const Array image = system.a(direction);
    const Array distance = product / real(inner_product(direction, image));
    const Progress next =
        now.moved_to(now.x + (distance * direction), now.residual - (distance * image));
    const Array next_product = product_of(next.residual);
    return State{next, system.precondition(next.residual) + (next_product / product * direction),
                 next_product};
  };
  const State first{Progress::first(system), system.precondition(system.first_residual),
                    product_of(system.first_residual)};
  const auto goes_on = [&](const State& state) { return std::get<0>(state).goes_on(system); };
  return std::get<0>(while_loop(goes_on, step, first)).solution(system);
}

Solution iterate_bicgstab(const System& system) {
  // With the direction, the shadow residual, and the product of the two residuals.
  using State = std::tuple<Progress, Array, Array, Array>;
  const auto step = [&](const State& state) {
    const auto& [now, direction, shadow, product] = state;
    const Array first_way = system.precondition(direction);
    const Array first_image = system.a(first_way);
    const Array alpha = product / inner_product(shadow, first_image);
    const Array halfway = now.residual - (alpha * first_image);
    const Array second_way = system.precondition(halfway);
    const Array second_image = system.a(second_way);
    const Array image_square = squared_length(second_image);
    const Array omega =
        where(image_square == 0, 0, inner_product(second_image, halfway) / image_square);
    const Progress next = now.moved_to(now.x + (alpha * first_way) + (omega * second_way),
                                       halfway - (omega * second_image));
    // A residual that has become orthogonal to its shadow starts afresh.
    const Array next_product = inner_product(shadow, next.residual);
    const Array is_lost =
        (abs(next_product) <= epsilon(alpha) * length(shadow) * next.error) | (omega == 0);
    const Array beta = where(is_lost, 0, next_product / product * (alpha / omega));
    return State{next, next.residual + (beta * (direction - (omega * first_image))),
                 where(is_lost, next.residual, shadow),
                 where(is_lost, square(next.error), next_product)};
  };
  const Array& residual = system.first_residual;
  const State first{Progress::first(system), residual, residual, inner_product(residual, residual)};
  const auto goes_on = [&](const State& state) { return std::get<0>(state).goes_on(system); };
  return std::get<0>(while_loop(goes_on, step, first)).solution(system);
}

Solution iterate_gmres(const System& system) {
  // With the error before the last cycle. One that gains nothing would only be repeated.
  using State = std::pair<Progress, Array>;
  const auto goes_on = [&](const State& state) {
    return state.first.goes_on(system) & (state.first.error < state.second);
  };
  const auto cycle = [&](const State& state) {
    return State{gmres_cycle(system, state.first), state.first.error};
  };
  return while_loop(goes_on, cycle, State{Progress::first(system), real_like(system.b, kInfinity)})
      .first.solution(system);
}

}  // namespace frit::sparse::linalg
