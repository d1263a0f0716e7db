#include "random_programs/compare.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>

#include "base/fail.h"
#include "base/guard_pages.h"
#include "frit/runtime.h"
#include "graph/build.h"
#include "graph/trace.h"
#include "runtime/call.h"
#include "runtime/lazy/evaluate.h"
#include "schedule/random_schedules.h"

namespace frit::random_programs {
namespace {

using graph::NodePtr;
using Difference = std::optional<std::string>;

// Only a hang takes this long.
#ifdef FRIT_EMULATED
constexpr unsigned kTimeLimitSeconds = 1800;
#else
constexpr unsigned kTimeLimitSeconds = 120;
#endif
constexpr std::int64_t kElementsShown = 8;

Bits element_at(const Bytes& bytes, DType dtype, std::int64_t position) {
  Bits bits = 0;
  std::memcpy(&bits, bytes.data() + (position * item_size(dtype)), item_size(dtype));
  return bits;
}

NodePtr to_node(const Type& type, const Bytes& elements, bool as_literal) {
  if (as_literal) return graph::literal(type.dtype, element_at(elements, type.dtype, 0));
  Storage storage = Storage::allocate(type.bytes());
  if (!elements.empty()) std::memcpy(storage.data(), elements.data(), elements.size());
  return graph::stored(type, std::move(storage));
}

Output to_output(const NodePtr& node) {
  if (node->is_stored() && node->storage.fault) return {.fault = node->storage.fault->what()};
  const Storage storage = runtime::read(node);
  return {.elements = Bytes(storage.data(), storage.data() + node->type.bytes())};
}

// The outputs, followed by what has become of each input that was not donated.
std::vector<Output> run(const Example& example, bool donate) {
  const graph::Program& program = *example.program;
  graph::Nodes arguments;
  graph::Nodes kept;
  for (std::size_t i = 0; i < example.inputs.size(); ++i) {
    const Type& type = program.type(program.inputs[i]);
    const auto& [elements, donated] = example.inputs[i];
    arguments.push_back(to_node(type, elements, type.rank() == 0 && !donated));
    kept.push_back(donate && donated ? nullptr : arguments.back());
  }
  graph::Nodes results;
  if (example.lazy) {
    results = graph::Nodes(graph::replay(program, arguments));
    arguments.clear();
    runtime::evaluate(results);
  } else {
    results = runtime::call(*runtime::executable_for(example.program), arguments);
  }
  std::vector<Output> outputs;
  for (const NodePtr& node : results) outputs.push_back(to_output(node));
  for (const NodePtr& node : kept) outputs.push_back(node ? to_output(node) : Output{});
  return outputs;
}

Difference in_child_process(FunctionRef<Difference()> work) {
  std::array<int, 2> ends{};
  ensure(pipe(ends.data()) == 0, "no pipe");
  const pid_t child = fork();
  ensure(child >= 0, "no child process");
  if (child == 0) {
    alarm(kTimeLimitSeconds);
    const std::string text = work().value_or("");
    _exit(write(ends[1], text.data(), text.size()) == std::ssize(text) ? 0 : 1);
  }
  close(ends[1]);
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), count);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return concat("died of the signal: ", strsignal(WTERMSIG(status)));
  if (status != 0) return concat("exited with status ", WEXITSTATUS(status));
  return text.empty() ? Difference() : text;
}

// Puts the runtime's settings back when it dies.
class SavedSettings {
 public:
  SavedSettings() = default;
  ~SavedSettings() {
    use_guard_pages(false);
    schedule::random_schedule_seed = 0;
    set_engine(engine_);
    set_num_threads(threads_);
  }
  SavedSettings(const SavedSettings&) = delete;
  SavedSettings& operator=(const SavedSettings&) = delete;

 private:
  Engine engine_ = engine();
  int threads_ = num_threads();
};

}  // namespace

Difference first_difference(const Type& type, const Output& expected, const Output& actual) {
  if (expected.fault != actual.fault) {
    return concat("has the fault '", actual.fault.value_or(""), "', not '",
                  expected.fault.value_or(""), "'");
  }
  if (expected.elements == actual.elements) return std::nullopt;
  const auto is_nan = [&](Bits bits) { return std::isnan(decode<double>(type.dtype, bits)); };
  const std::int64_t size = type.size();
  for (std::int64_t i = 0; i < size; ++i) {
    const Bits want = element_at(expected.elements, type.dtype, i);
    const Bits got = element_at(actual.elements, type.dtype, i);
    if (want == got || (is_nan(want) && is_nan(got))) continue;
    return concat("has ", scalar_text(type.dtype, got), " at ", i, ", not ",
                  scalar_text(type.dtype, want));
  }
  return std::nullopt;
}

std::vector<Output> expected_outputs(const Example& example) {
  const SavedSettings saved;
  set_engine(Engine::Reference);
  // A fork beside a thread that is starting may inherit a held lock of the sanitizer's.
  set_num_threads(1);
  std::vector<Output> outputs = run(example, false);
  outputs.resize(example.program->outputs.size());
  return outputs;
}

Difference difference(const Example& example, const std::vector<Output>& expected) {
  const graph::Program& program = *example.program;
  const std::vector<Output> actual = run(example, true);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (auto found = first_difference(program.type(program.outputs[i]), expected[i], actual[i])) {
      return concat("output ", i, ' ', *found);
    }
  }
  for (std::size_t i = 0; i < example.inputs.size(); ++i) {
    const Input& input = example.inputs[i];
    if (!input.donated && actual[expected.size() + i].elements != input.elements) {
      return concat("input ", i, " was overwritten");
    }
  }
  return std::nullopt;
}

Difference compiled_difference(const Example& example, const std::vector<Output>& expected,
                               int vector_bytes, bool isolated) {
  const auto work = [&]() -> Difference {
    const SavedSettings saved;
    try {
      set_engine(Engine::Compiled);
      use_guard_pages(true);
      set_vector_bytes(vector_bytes);
      for (const int threads : {1, 2, 3}) {
        set_num_threads(threads);
        // Costs would leave programs this small as they are.
        schedule::random_schedule_seed =
            threads == 2 ? 0 : (example.program->digest.low + threads + vector_bytes) | 1U << 20U;
        if (auto found = difference(example, expected)) {
          return concat(*found, " (threads: ", threads, ')');
        }
      }
    } catch (const std::exception& error) {
      return concat("raised: ", error.what());
    }
    return std::nullopt;
  };
  return isolated ? in_child_process(work) : work();
}

std::string describe(const Example& example) {
  const graph::Program& program = *example.program;
  std::string text = concat(example.lazy ? "evaluated lazily\n" : "called\n", to_string(program));
  for (std::size_t i = 0; i < example.inputs.size(); ++i) {
    const Type& type = program.type(program.inputs[i]);
    append(text, "input ", i, example.inputs[i].donated ? " (donated):" : ":");
    for (std::int64_t j = 0; j < std::min(type.size(), kElementsShown); ++j) {
      append(text, ' ',
             scalar_text(type.dtype, element_at(example.inputs[i].elements, type.dtype, j)));
    }
    text += type.size() > kElementsShown ? " ...\n" : "\n";
  }
  return text;
}

}  // namespace frit::random_programs
