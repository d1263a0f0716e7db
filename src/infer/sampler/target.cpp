#include "infer/sampler/target.h"

#include "infer/sampler/vectors.h"
#include "transforms/jit/traced_function.h"

namespace frit::infer {

Target::Target(const TracedModel& model, const std::string& device)
    : dtype(model.dtype()),
      dimension(model.dimension()),
      density(
          padded_type(dtype, dimension),
          [&](flat::ArraySpan position) { return model.log_density_and_gradient(position[0]); },
          transforms::compile_options({.device = device})),
      noise({DType::UInt32, {2}},
            [&](flat::ArraySpan words) {
              return flat::Arrays{random::normal({words[0]}, {dimension}, dtype)};
            },
            {.device = Device()}) {}

}  // namespace frit::infer
