#pragma once

#include "frit/sparse.h"
#include "solvers/parts.h"

/// The iterations of the linear solvers, on vectors. They know nothing of derivatives.
namespace frit::sparse::linalg {

struct System {
  solvers::Function a;
  /// The identity, if there is no preconditioner.
  solvers::Function precondition;
  Array b;
  Array x0;
  Array first_residual;
  /// For the length of the residual.
  Array tolerance;
  Array most_iterations;
  std::int64_t restart;
};

Solution iterate_cg(const System& system);
Solution iterate_bicgstab(const System& system);
Solution iterate_gmres(const System& system);

}  // namespace frit::sparse::linalg
