#include "infer/model/sites.h"

#include <set>
#include <utility>

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/trace.h"
#include "infer/distributions/family.h"

namespace frit::infer {
namespace {

class Run;
thread_local Run* innermost = nullptr;

// One call of a model.
class Run {
 public:
  explicit Run(SiteHandler& handler)
      : handler_(handler), enclosing_(std::exchange(innermost, this)) {}
  ~Run() { innermost = enclosing_; }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  template <class Statement>
  auto at_site(const std::string& name, const Statement& statement) {
    try {
      claim(name);
      return statement(handler_);
    } catch (const Error& error) {
      fail(error.kind(), "site '", name, "': ", error.what());
    }
  }

 private:
  void claim(const std::string& name) {
    if (graph::Trace::current() != trace_) {
      fail(ErrorKind::Tracer,
           "it is inside scan, cond, jit or another transformation. Declare one site outside, "
           "with an axis for the steps, and pass its value in or the parameters out");
    }
    if (!names_.insert(name).second) {
      fail(ErrorKind::Value, "the model uses this name twice. Give each site a name of its own");
    }
  }

  SiteHandler& handler_;
  Run* enclosing_;
  const graph::Trace* trace_ = graph::Trace::current();
  std::set<std::string> names_;
};

// A column against a row broadcasts to a table, in which every observation meets every member.
void require_aligned(const distributions::Distribution& likelihood, const Array& value) {
  const Shape joint = joint_shape(likelihood, value);
  const std::int64_t size = element_count(joint);
  const std::int64_t event_size = element_count(likelihood.event_shape());
  if (size == 0 || size == value.size()) return;
  const bool is_square = size / value.size() == value.size() / event_size;
  if (size == element_count(likelihood.shape()) && !is_square) return;
  fail(ErrorKind::Value, "the observations have the shape ", value.shape(),
       " and the distribution ", likelihood.shape(), ", so each observation would count ",
       size / value.size(),
       " times. Give both one shape, with ravel for a column. If that is meant, ",
       "pass frit.broadcast_to(obs, ", joint, ")");
}

}  // namespace

void run_model(const Model& model, SiteHandler& handler) {
  const Run run(handler);
  model();
}

Array sample(const std::string& name, const distributions::Distribution& distribution,
             const std::optional<Array>& observed) {
  if (innermost == nullptr) {
    fail(ErrorKind::Value, "site '", name,
         "': no model is running. Pass the model to nuts, or to predictive to draw from it");
  }
  return innermost->at_site(name, [&](SiteHandler& handler) {
    if (!observed) return handler.latent(name, distribution);
    require_aligned(distribution, *observed);
    return handler.observed(name, distribution, *observed);
  });
}

Array deterministic(const std::string& name, const Array& value) {
  if (innermost == nullptr) return value;
  innermost->at_site(name, [&](SiteHandler& handler) { handler.deterministic(name, value); });
  return value;
}

void factor(const std::string& name, const Array& log_weight) {
  if (innermost == nullptr) {
    if (graph::Trace::current() == nullptr) return;
    fail(ErrorKind::Tracer, "site '", name,
         "': a function that is traced outside a model cannot hold a factor, since a model that "
         "calls it later would lose it. Return the weight, and call factor in the model");
  }
  innermost->at_site(name, [&](SiteHandler& handler) { handler.factor(name, log_weight); });
}

Model density_model(std::function<Array(std::span<const Array>)> log_density, const Named& start) {
  return [log_density = std::move(log_density), start] {
    std::vector<Array> values;
    for (std::size_t i = 0; i < start.names.size(); ++i) {
      const auto flat =
          ImproperUniform(distributions::constraints::real(), start.arrays[i].shape());
      values.push_back(sample(start.names[i], flat));
    }
    const Array total = log_density(values);
    if (total.ndim() != 0) {
      fail(ErrorKind::Value, "the log density must be a scalar, and is ", total.type(), ". Sum it");
    }
    factor("log_density", total);
  };
}

}  // namespace frit::infer
