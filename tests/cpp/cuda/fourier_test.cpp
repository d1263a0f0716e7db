// The calls of cuFFT, compared with the host's routines.

#include "graph/fourier.h"

#include "cuda/on_stand_in.h"
#include "frit/frit.h"

namespace frit::cuda {
namespace {

using Arrays = std::vector<Array>;

Array on_gpu(const Array& x) { return x.to_device(Device("cuda:0")); }

// All three routines along an axis of views with gaps. The terms are those of no real line.
Arrays transforms(const Arrays& x, int axis, std::int64_t real_length) {
  const graph::Parts z = {transpose(x[0]).node(), flip(x[1])[Slice{.step = 2}].node()};
  const graph::Parts forward = graph::fourier(z, axis, /*is_inverse=*/false);
  const graph::Parts inverse = graph::fourier(z, axis, /*is_inverse=*/true);
  const graph::Parts half = graph::real_fourier(z.real, axis);
  return {Array(forward.real),
          Array(forward.imag),
          Array(inverse.real),
          Array(inverse.imag),
          Array(half.real),
          Array(half.imag),
          Array(graph::inverse_real_fourier(z, axis, real_length))};
}

class CudaFourier : public OnStandIn {
 protected:
  void TearDown() override {
    set_engine(engine_);
    OnStandIn::TearDown();
  }

 private:
  Engine engine_ = engine();
};

TEST_F(CudaFourier, AgreesWithTheHostAlongEachAxis) {
  for (const auto& [dtype, tolerance] :
       {std::pair(DType::Float32, 1e-5), {DType::Float64, 1e-13}}) {
    const Arrays x = {eval(random::normal(random::key(1), {7, 1, 6}, dtype)),
                      eval(random::normal(random::key(2), {12, 1, 7}, dtype))};
    for (const auto& [axis, real_length] : {std::pair(0, 10), {0, 11}, {1, 1}, {2, 12}}) {
      set_engine(Engine::Reference);
      const Arrays expected = transforms(x, axis, real_length);
      eval(expected);
      set_engine(Engine::Compiled);
      const CallCounter calls({"cufftExecC2C", "cufftExecZ2Z", "cufftExecR2C", "cufftExecD2Z",
                               "cufftExecC2R", "cufftExecZ2D"});
      const Arrays actual = transforms({on_gpu(x[0]), on_gpu(x[1])}, axis, real_length);
      eval(actual);
      EXPECT_EQ(calls.count(), 4);
      set_engine(Engine::Reference);
      for (std::size_t i = 0; i < actual.size(); ++i) {
        EXPECT_LT(max(abs(actual[i].to_device(Device()) - expected[i])).item<double>(), tolerance)
            << "result " << i << " along axis " << axis << " for " << real_length;
      }
    }
  }
}

TEST_F(CudaFourier, KeepsOnlyTheMostRecentPlansOfAStream) {
  set_engine(Engine::Compiled);
  const CallCounter made({"cufftCreate"});
  const CallCounter destroyed({"cufftDestroy"});
  const auto transform = [](std::int64_t length) {
    const Array x = on_gpu(asarray(std::vector<double>(length, 1)));
    EXPECT_NEAR(Array(graph::real_fourier(x.node(), 0).real).to_vector<double>()[0], length, 1e-12);
  };
  {
    const device::QueueScope scope(gpu(), gpu().make_queue());
    for (int length = 3; length < 23; ++length) {
      transform(2);
      transform(length);
    }
    EXPECT_EQ(made.count(), 21);
    EXPECT_EQ(destroyed.count(), 5);
  }
}

}  // namespace
}  // namespace frit::cuda
