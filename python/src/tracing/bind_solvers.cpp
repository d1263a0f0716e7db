#include "binding.h"
#include "frit/integrate.h"
#include "frit/optimize.h"
#include "frit/sparse.h"
#include "graph/trace.h"
#include "keys.h"
#include "tracing/recorded_once.h"

// The Python modules give these SciPy's signatures. Options come by keyword, and are left out if
// None.
namespace frit::python {
namespace {

Array call_once(const char* caller, nb::handle function, ArraySpan arguments) {
  return record_once(caller, function, {}, [&](nb::handle rewritten) {
    Objects handles;
    for (const Array& argument : arguments) handles.push_back(wrap(argument));
    return Arrays{to_array(call_with(rewritten, handles))};
  })[0];
}

// The caller keeps the function alive.
template <class Function>
Function traced(const char* caller, nb::handle function) {
  if (function.is_none()) return {};
  return
      [=](const auto&... arguments) { return call_once(caller, function, Arrays{arguments...}); };
}

class Options {
 public:
  Options(const char* caller, nb::kwargs given) : caller_(caller), given_(std::move(given)) {}

  nb::object operator[](const char* name) const { return given_.get(name, nb::none()); }

  template <class T>
  void read(const char* name, T& value) const {
    if (!(*this)[name].is_none()) value = detail::parse((*this)[name], &value);
  }
  template <class Signature>
  void read(const char* name, std::function<Signature>& function) const {
    function = traced<std::function<Signature>>(caller_, (*this)[name]);
  }
  void read(const char* name, std::optional<optimize::Bounds>& bounds) const {
    const nb::object pair = (*this)[name];
    if (!pair.is_none()) bounds = {to_array(pair[0]), to_array(pair[1])};
  }

 private:
  const char* caller_;
  nb::dict given_;
};

nb::dict as_dict(std::initializer_list<std::pair<const char*, std::optional<Array>>> fields) {
  nb::dict result;
  for (const auto& [name, value] : fields) {
    if (value) result[name] = wrap(*value);
  }
  return result;
}

nb::dict minimize(nb::handle fun, const Array& x0, bool is_limited, const nb::kwargs& kwargs) {
  const Options given("minimize", kwargs);
  optimize::MinimizeOptions options{.method = is_limited ? optimize::Method::LBfgsB
                                                         : optimize::Method::Bfgs};
  given.read("bounds", options.bounds);
  given.read("jac", options.jac);
  given.read("gtol", options.gtol);
  given.read("ftol", options.ftol);
  given.read("maxiter", options.maxiter);
  given.read("maxcor", options.maxcor);
  const optimize::Minimum found =
      optimize::minimize(traced<optimize::Function>("minimize", fun), x0, options);
  return as_dict({{"x", found.x},
                  {"fun", found.fun},
                  {"jac", found.jac},
                  {"hess_inv", found.hess_inv},
                  {"status", found.status},
                  {"success", found.success},
                  {"nit", found.nit},
                  {"nfev", found.nfev},
                  {"njev", found.nfev}});
}

optimize::LeastSquaresOptions fitting_options(const Options& given) {
  optimize::LeastSquaresOptions options;
  given.read("bounds", options.bounds);
  given.read("jac", options.jac);
  given.read("ftol", options.ftol);
  given.read("xtol", options.xtol);
  given.read("gtol", options.gtol);
  given.read("max_nfev", options.max_nfev);
  given.read("f_scale", options.f_scale);
  if (nb::isinstance<nb::str>(given["x_scale"])) {
    options.x_scale.reset();
  } else {
    given.read("x_scale", options.x_scale);
  }
  return options;
}

nb::dict least_squares(nb::handle fun, const Array& x0, const char* loss,
                       const nb::kwargs& kwargs) {
  optimize::LeastSquaresOptions options = fitting_options({"least_squares", kwargs});
  options.loss = choose<optimize::Loss>("least_squares: loss", loss,
                                        {"linear", "soft_l1", "huber", "cauchy", "arctan"});
  const optimize::Fit fit =
      optimize::least_squares(traced<optimize::Function>("least_squares", fun), x0, options);
  return as_dict({{"x", fit.x},
                  {"fun", fit.fun},
                  {"jac", fit.jac},
                  {"cost", fit.cost},
                  {"grad", fit.grad},
                  {"active_mask", fit.active_mask},
                  {"status", fit.status},
                  {"success", fit.success},
                  {"nfev", fit.nfev},
                  {"njev", fit.nfev}});
}

nb::dict root(nb::handle fun, const Array& x0, const nb::kwargs& kwargs) {
  const optimize::Root found = optimize::root(traced<optimize::Function>("root", fun), x0,
                                              fitting_options({"root", kwargs}));
  return as_dict({{"x", found.x},
                  {"fun", found.fun},
                  {"status", found.status},
                  {"success", found.success},
                  {"nfev", found.nfev}});
}

// `solve` closes over the function itself.
Array custom_root(nb::handle f, const Array& x0, nb::handle solve) {
  return frit::custom_root(traced<optimize::Function>("custom_root", f), x0,
                           [&](const optimize::Function&, const Array& start) {
                             return graph::Trace::current() != nullptr
                                        ? call_once("custom_root", solve, {&start, 1})
                                        : to_array(solve(wrap(start)));
                           });
}

void bind_optimize(nb::module_& module) {
  module.def("minimize", minimize);
  module.def("least_squares", least_squares);
  module.def("root", root);
  module.def("custom_root", custom_root);
  module.def("brentq", [](nb::handle f, const Array& a, const Array& b, const Array& xtol,
                          const Array& rtol, const Array& maxiter) {
    return tree_leaves(
        optimize::brentq(traced<optimize::Function>("brentq", f), a, b, {xtol, rtol, maxiter}));
  });
  const auto as_list = [](optimize::Step step) {
    step.moments.insert(step.moments.begin(), step.change);
    return step.moments;
  };
  module.def("sgd", [=](const Arrays& x, bool nesterov) {
    return as_list(optimize::sgd(x.at(0), x.at(1), x.at(2), x.at(3), nesterov));
  });
  module.def("adam", [=](const Arrays& x) {
    return as_list(
        optimize::adam(x.at(0), x.at(1), x.at(2), x.at(3), x.at(4), x.at(5), x.at(6), x.at(7)));
  });
}

nb::dict solve_ivp(nb::handle fun, const Array& t0, const Array& t1, const Array& y0,
                   const char* method, const nb::list& events, bool keeps_steps,
                   const nb::kwargs& kwargs) {
  const Options given("solve_ivp", kwargs);
  integrate::IvpOptions options{
      .method = choose<integrate::Method>("solve_ivp: method", method, {"RK45", "DOP853", "Radau"}),
      .keeps_steps = keeps_steps};
  given.read("t_eval", options.t_eval);
  given.read("rtol", options.rtol);
  given.read("atol", options.atol);
  given.read("first_step", options.first_step);
  given.read("max_step", options.max_step);
  given.read("jac", options.jac);
  given.read("max_steps", options.max_steps);
  given.read("max_events", options.max_events);
  for (const nb::handle event : events)
    options.events.push_back({traced<integrate::Field>("solve_ivp", event[0]), to_integer(event[1]),
                              nb::cast<int>(event[2])});
  const integrate::IvpSolution found =
      integrate::solve_ivp(traced<integrate::Field>("solve_ivp", fun), t0, t1, y0, options);
  nb::dict result = as_dict({{"t", found.t},
                             {"y", found.y},
                             {"status", found.status},
                             {"success", found.success},
                             {"failure", found.failure},
                             {"last_t", found.last_t},
                             {"nfev", found.nfev},
                             {"njev", found.njev},
                             {"nlu", found.nlu}});
  result["t_events"] = found.t_events;
  result["y_events"] = found.y_events;
  return result;
}

nb::dict solve_sde(nb::handle drift, nb::handle diffusion, const Array& t0, const Array& t1,
                   const Array& y0, nb::handle key, const Array& dt, const nb::kwargs& kwargs) {
  std::optional<Array> times;
  Options("solve_sde", kwargs).read("t_eval", times);
  const auto [t, y, success, nfev] = integrate::solve_sde(
      traced<integrate::Field>("solve_sde", drift),
      traced<integrate::Field>("solve_sde", diffusion), t0, t1, y0, to_key(key), dt, times);
  return as_dict({{"t", t}, {"y", y}, {"success", success}, {"nfev", nfev}});
}

void bind_integrate(nb::module_& module) {
  module.def("solve_ivp", solve_ivp);
  module.def("solve_sde", solve_sde);
  module.def("quad",
             [](nb::handle f, const Array& a, const Array& b, const Array& epsabs,
                const Array& epsrel, std::int64_t limit) -> Arrays {
               const auto [value, error] = integrate::quad(traced<optimize::Function>("quad", f), a,
                                                           b, {epsabs, epsrel, limit});
               return {value, error};
             });
}

// A sparse array comes as its three arrays and its shape.
template <class Sparse>
Sparse assembled(const Arrays& parts, const Shape& shape) {
  return {parts.at(0), parts.at(1), parts.at(2), shape[0], shape[1]};
}

void bind_sparse(nb::module_& module) {
  using sparse::Coo;
  using sparse::Csr;
  module.def("coo_array", [](const Arrays& x, const Shape& shape) {
    return tree_leaves(sparse::coo_array(x.at(0), x.at(1), x.at(2), shape));
  });
  module.def("csr_array", [](const Arrays& x, const Shape& shape) {
    return tree_leaves(sparse::csr_array(x.at(0), x.at(1), x.at(2), shape));
  });
  module.def("from_dense", [](const Array& x) { return tree_leaves(sparse::coo_array(x)); });
  module.def("tocoo", [](const Arrays& x, const Shape& shape) {
    return tree_leaves(sparse::tocoo(assembled<Csr>(x, shape)));
  });
  module.def("tocsr", [](const Arrays& x, const Shape& shape) {
    return tree_leaves(sparse::tocsr(assembled<Coo>(x, shape)));
  });
  module.def("toarray", [](const Arrays& x, const Shape& shape) {
    return sparse::toarray(assembled<Coo>(x, shape));
  });
  module.def("diagonal", [](const Arrays& x, const Shape& shape, std::int64_t k) {
    return sparse::diagonal(assembled<Coo>(x, shape), k);
  });
  module.def(
      "sum",
      [](const Arrays& x, const Shape& shape, std::optional<int> axis) {
        return sparse::sum(assembled<Coo>(x, shape), axis);
      },
      "parts"_a, "shape"_a, "axis"_a.none());
  module.def("csr_matmul", [](const Arrays& x, const Shape& shape, const Array& y) {
    return sparse::matmul(assembled<Csr>(x, shape), y);
  });
  module.def("coo_matmul", [](const Arrays& x, const Shape& shape, const Array& y) {
    return sparse::matmul(assembled<Coo>(x, shape), y);
  });
  for (const auto& entry : {std::pair("cg", &sparse::linalg::cg),
                            {"bicgstab", sparse::linalg::bicgstab},
                            {"gmres", sparse::linalg::gmres}}) {
    module.def(entry.first, [entry](nb::handle a, const Array& b, const nb::kwargs& kwargs) {
      const Options given(entry.first, kwargs);
      sparse::linalg::Options options;
      given.read("x0", options.x0);
      given.read("rtol", options.rtol);
      given.read("atol", options.atol);
      given.read("maxiter", options.maxiter);
      given.read("M", options.preconditioner);
      given.read("restart", options.restart);
      return tree_leaves(entry.second(traced<optimize::Function>(entry.first, a), b, options));
    });
  }
}

}  // namespace

void bind_solvers(nb::module_& module) {
  nb::module_ solvers = module.def_submodule("_solvers");
  solvers.def("is_tracing", [] { return graph::Trace::current() != nullptr; });
  bind_optimize(solvers);
  bind_integrate(solvers);
  bind_sparse(solvers);
}

}  // namespace frit::python
