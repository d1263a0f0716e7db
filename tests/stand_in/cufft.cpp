// cuFFT's plans for dense lines. The transforms come from their definition, in double precision.

#include <complex>
#include <numbers>

#include "library_call.h"

namespace stand_in {
namespace {

using Complex = std::complex<double>;

// The numbers of cufftType.
enum Type { kC2C = 0x29, kR2C = 0x2a, kC2R = 0x2c, kZ2Z = 0x69, kD2Z = 0x6a, kZ2D = 0x6c };
constexpr int kInvalidValue = 4;

struct Plan {
  Device* device;
  CUstream stream = nullptr;
  bool has_own_workspace = true;
  char* workspace = nullptr;
  int type = 0;
  int length = 0;
  int lines = 0;
  Clock::Time last_call;

  int workspace_bytes() const { return (length - 1) * lines; }
};

int with_plan(const char* function, int handle, const std::function<void(Plan&)>& body) {
  const CUresult status = enter(function, [&] {
    Plan& plan = global<Handles<Plan>>().at(reinterpret_cast<void*>(std::intptr_t{handle}));
    require(plan.device == &current_device(), CUDA_ERROR_INVALID_HANDLE, "another context's plan");
    body(plan);
  });
  return status == CUDA_SUCCESS ? 0 : kInvalidValue;
}

std::vector<Complex> transformed(const std::vector<Complex>& line, int sign) {
  const std::size_t length = line.size();
  std::vector<Complex> terms(length);
  for (std::size_t k = 0; k < length; ++k) {
    for (std::size_t j = 0; j < length; ++j) {
      const double turns = static_cast<double>(j * k % length) / static_cast<double>(length);
      terms[k] += line[j] * std::polar(1.0, sign * 2 * std::numbers::pi * turns);
    }
  }
  return terms;
}

// The real library promises nothing for terms that no real line has.
void complete_terms(std::vector<Complex>& terms, std::size_t length) {
  require(terms[0].imag() == 0 && (length % 2 != 0 || terms.back().imag() == 0),
          CUDA_ERROR_INVALID_VALUE, "terms without Hermitian symmetry");
  while (terms.size() < length) terms.push_back(std::conj(terms[length - terms.size()]));
}

template <class In, class Out>
int execute(const char* function, int handle, Type type, In* input, Out* output, int sign) {
  constexpr bool kIsFromReal = std::is_floating_point_v<In>;
  constexpr bool kIsToReal = std::is_floating_point_v<Out>;
  return with_plan(function, handle, [&](Plan& plan) {
    require(plan.type == type, CUDA_ERROR_INVALID_VALUE, "a plan of another type");
    LibraryCall call(plan.stream);
    plan.last_call = call.time();
    const int bytes = plan.workspace_bytes();
    if (!plan.has_own_workspace && bytes > 0) call.workspace(plan.workspace, bytes, bytes);
    const long taken = kIsToReal ? (plan.length / 2) + 1 : plan.length;
    const long given = kIsFromReal ? (plan.length / 2) + 1 : plan.length;
    call.vector(input, static_cast<int>(taken * plan.lines));
    call.vector(output, static_cast<int>(given * plan.lines));
    for (long line = 0; line < plan.lines; ++line) {
      std::vector<Complex> values(input + (line * taken), input + ((line + 1) * taken));
      if (kIsToReal) complete_terms(values, plan.length);
      values = transformed(values, sign);
      for (long k = 0; k < given; ++k) {
        if constexpr (kIsToReal) {
          output[(line * given) + k] = static_cast<Out>(values[k].real());
        } else {
          output[(line * given) + k] = static_cast<Out>(values[k]);
        }
      }
    }
  });
}

}  // namespace

extern "C" {

int cufftCreate(int* handle) {
  void* created = nullptr;
  const CUresult status =
      enter(__func__, [&] { global<Handles<Plan>>().add(&created, {&current_device()}); });
  *handle = static_cast<int>(reinterpret_cast<std::intptr_t>(created));
  return status == CUDA_SUCCESS ? 0 : kInvalidValue;
}

int cufftDestroy(int handle) {
  return with_plan(__func__, handle, [&](Plan& plan) {
    require(global<Machine>().waited.has_seen(plan.last_call), CUDA_ERROR_ILLEGAL_STATE,
            "no wait for a stream that uses this plan");
    global<Handles<Plan>>().remove(reinterpret_cast<void*>(std::intptr_t{handle}));
  });
}

int cufftSetStream(int handle, CUstream stream) {
  return with_plan(__func__, handle, [&](Plan& plan) { plan.stream = stream; });
}

int cufftSetAutoAllocation(int handle, int allocates) {
  return with_plan(__func__, handle, [&](Plan& plan) {
    require(plan.type == 0, CUDA_ERROR_INVALID_VALUE, "the plan has been made");
    plan.has_own_workspace = allocates != 0;
  });
}

int cufftSetWorkArea(int handle, char* workspace) {
  return with_plan(__func__, handle, [&](Plan& plan) { plan.workspace = workspace; });
}

int cufftMakePlanMany64(int handle, int rank, const long long* lengths,
                        const long long* input_shape, long long, long long,
                        const long long* output_shape, long long, long long, int type,
                        long long lines, std::size_t* bytes) {
  return with_plan(__func__, handle, [&](Plan& plan) {
    require(rank == 1 && input_shape == nullptr && output_shape == nullptr,
            CUDA_ERROR_INVALID_VALUE, "the stand-in has only dense lines");
    require(plan.type == 0 && *lengths > 0 && lines > 0, CUDA_ERROR_INVALID_VALUE,
            "a bad size, or a plan that has been made");
    plan.type = type;
    plan.length = static_cast<int>(*lengths);
    plan.lines = static_cast<int>(lines);
    *bytes = plan.workspace_bytes();
  });
}

int cufftExecC2C(int plan, std::complex<float>* input, std::complex<float>* output, int sign) {
  return execute(__func__, plan, kC2C, input, output, sign);
}
int cufftExecZ2Z(int plan, Complex* input, Complex* output, int sign) {
  return execute(__func__, plan, kZ2Z, input, output, sign);
}
int cufftExecR2C(int plan, float* input, std::complex<float>* output) {
  return execute(__func__, plan, kR2C, input, output, -1);
}
int cufftExecD2Z(int plan, double* input, Complex* output) {
  return execute(__func__, plan, kD2Z, input, output, -1);
}
int cufftExecC2R(int plan, std::complex<float>* input, float* output) {
  return execute(__func__, plan, kC2R, input, output, 1);
}
int cufftExecZ2D(int plan, Complex* input, double* output) {
  return execute(__func__, plan, kZ2D, input, output, 1);
}

}  // extern "C"
}  // namespace stand_in
