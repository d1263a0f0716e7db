#include "backends/cpu/llvm.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <array>
#include <memory>
#include <utility>

#include "base/fail.h"
#include "base/float_mode.h"
#include "base/interrupts.h"
#include "base/locks.h"
#include "base/system_limits.h"

namespace frit::cpu {
namespace {

#if LLVM_VERSION_MAJOR >= 18
constexpr std::string_view kCombine = "instcombine<no-verify-fixpoint>";
#else
constexpr std::string_view kCombine = "instcombine";
#endif

// Vector code has nothing redundant in it, so a short list does as well as -O3 in a fraction of the
// time. A loop over single elements also has its tests merged, and keeps in a register what one
// step stores and the next one loads. `sroa` needs the constant positions folded first.
std::string passes_for(std::string_view source) {
  std::string passes =
      concat("instsimplify,sroa,dce,early-cse,", kCombine, ",simplifycfg,loop-mssa(licm)");
  if (source.starts_with(kScalarLoopsLine)) {
    append(passes, ",jump-threading,correlated-propagation,", kCombine,
           ",gvn,simplifycfg,loop-mssa(licm),loop-load-elim");
  }
  return concat("function(", passes, ')');
}

// Scheduling from the bottom up would run interleaved chains one after the other, to save
// registers.
#if LLVM_VERSION_MAJOR >= 20
constexpr std::array kOptions = {"frit", "-misched-prera-direction=topdown"};
#else
constexpr std::array kOptions = {"frit", "-misched-topdown"};
#endif

// LLVM ends the process if it runs out of memory, so it starts only with this much to spare.
constexpr std::int64_t kHeadroomBytes = 16 << 20;
constexpr std::int64_t kHeadroomPerSourceByte = 64;

template <class Handle>
auto owned(Handle* handle, void (*dispose)(Handle*)) {
  return std::unique_ptr<Handle, void (*)(Handle*)>(handle, dispose);
}

// Wraps a call that returns true on failure and leaves a message.
template <class Call>
void checked(std::string_view what, const Call& call) {
  char* message = nullptr;
  const bool has_failed = call(&message) != 0;
  const auto text = owned(message, LLVMDisposeMessage);
  if (has_failed) internal_error(concat("LLVM cannot ", what, ": ", text ? text.get() : ""));
}

void initialise() {
  static bool is_initialised = false;
  const auto lock = hold(Lock::Compiler);
  if (std::exchange(is_initialised, true)) return;
  LLVMParseCommandLineOptions(kOptions.size(), kOptions.data(), nullptr);
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
}

auto make_target_machine(const Machine& machine) {
  LLVMTargetRef target = nullptr;
  checked("find the target", [&](char** message) {
    return LLVMGetTargetFromTriple(machine.triple.c_str(), &target, message);
  });
  return owned(LLVMCreateTargetMachine(target, machine.triple.c_str(), machine.cpu.c_str(),
                                       machine.features.c_str(), LLVMCodeGenLevelDefault,
                                       LLVMRelocPIC, LLVMCodeModelSmall),
               LLVMDisposeTargetMachine);
}

auto parse(LLVMContextRef context, std::string_view source) {
  LLVMModuleRef parsed = nullptr;
  checked("parse a kernel", [&](char** message) {
    return LLVMParseIRInContext(
        context, LLVMCreateMemoryBufferWithMemoryRangeCopy(source.data(), source.size(), "frit"),
        &parsed, message);
  });
  auto module = owned(parsed, LLVMDisposeModule);
  checked("verify a kernel", [&](char** message) {
    return LLVMVerifyModule(parsed, LLVMReturnStatusAction, message);
  });
  return module;
}

// Nothing can be thrown through LLVM, but a poll also lets `fork` and `exit` hold this thread. The
// code generator makes a remark on each function that it has finished.
void poll_at_remark(LLVMDiagnosticInfoRef diagnostic, void* errors) {
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
    *static_cast<std::string*>(errors) +=
        owned(LLVMGetDiagInfoDescription(diagnostic), LLVMDisposeMessage).get();
  }
  should_stop();
}

}  // namespace

std::string run_llvm(std::string_view source, const Machine& machine, Product product) {
  require_headroom(kHeadroomBytes + (kHeadroomPerSourceByte * std::ssize(source)),
                   "to compile a kernel");
  initialise();
  const StandardFloatMode mode;
  const auto target = make_target_machine(machine);
  std::string errors;
  const auto context = owned(LLVMContextCreate(), LLVMContextDispose);
  LLVMContextSetDiagnosticHandler(context.get(), poll_at_remark, &errors);
  raise_if_interrupted();
  const auto module = parse(context.get(), source);
  LLVMSetTarget(module.get(), machine.triple.c_str());
  LLVMSetModuleDataLayout(
      module.get(), owned(LLVMCreateTargetDataLayout(target.get()), LLVMDisposeTargetData).get());

  raise_if_interrupted();
  const auto options = owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error =
          LLVMRunPasses(module.get(), passes_for(source).c_str(), target.get(), options.get())) {
    internal_error(owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
  }
  raise_if_interrupted();
  LLVMMemoryBufferRef emitted = nullptr;
  checked("emit a kernel", [&](char** message) {
    const auto kind = product == Product::Object ? LLVMObjectFile : LLVMAssemblyFile;
    return LLVMTargetMachineEmitToMemoryBuffer(target.get(), module.get(), kind, message, &emitted);
  });
  const auto buffer = owned(emitted, LLVMDisposeMemoryBuffer);
  raise_if_interrupted();
  if (!errors.empty()) internal_error("LLVM cannot emit a kernel: " + errors);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

std::string_view llvm_version() { return LLVM_VERSION_STRING; }

}  // namespace frit::cpu
