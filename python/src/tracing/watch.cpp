#include "tracing/watch.h"

#include <algorithm>
#include <unordered_map>

#include "binding.h"
#include "tracing/leaves.h"

namespace frit::python {
namespace {

using Author = Watch::Author;

thread_local Watch* innermost_watch = nullptr;
// `frit._outside`. The hook cannot import it, since the frame that it hears of may have no
// builtins.
nb::handle outside;

// While it lives, no watch hears of the Python that the watches themselves run.
class Unheard {
 public:
  Unheard() { PyThreadState_EnterTracing(thread_); }
  ~Unheard() { PyThreadState_LeaveTracing(thread_); }
  Unheard(const Unheard&) = delete;
  Unheard& operator=(const Unheard&) = delete;

 private:
  PyThreadState* thread_ = PyThreadState_Get();
};

bool is_print(PyObject* function) {
  return PyCFunction_Check(function) &&
         std::string_view(reinterpret_cast<PyCFunctionObject*>(function)->m_ml->ml_name) == "print";
}

bool is_impure(PyObject* function) {
  if (!PyCFunction_Check(function)) return false;
  static auto& known = *new std::unordered_map<const PyMethodDef*, bool>();
  const PyMethodDef* definition = reinterpret_cast<PyCFunctionObject*>(function)->m_ml;
  if (const auto found = known.find(definition); found != known.end()) return found->second;
  const bool answer = outside.attr("is_impure")(nb::handle(function)).is(Py_True);
  return known[definition] = answer;
}

nb::handle as_object(PyFrameObject* frame) { return reinterpret_cast<PyObject*>(frame); }

}  // namespace

Watch::Watch(nb::handle function, ObjectSpan statics, ObjectSpan others, TakeIn take_in)
    : take_in_(std::move(take_in)) {
  if (!outside.is_valid()) outside = nb::module_::import_("frit._outside").release();
  {
    const Unheard unheard;
    findings_ =
        outside.attr("Watch")(function, as_tuple(statics), as_tuple(others), take_in_ != nullptr);
  }
  hook_in();
}

Watch::Watch(nb::object findings) : findings_(std::move(findings)) { hook_in(); }

void Watch::hook_in() {
  const PyThreadState& thread = *PyThreadState_Get();
  has_heard_ = thread.tracing == 0;
  enclosing_ = std::exchange(innermost_watch, this);
  is_hooked_ = true;
  if (enclosing_ != nullptr) return;
  profiler_ = thread.c_profilefunc;
  profiler_object_ = nb::borrow(thread.c_profileobj);
  PyEval_SetProfile(hook, profiler_object_.ptr());
}

Watch::~Watch() { unhook(); }

void Watch::unhook() {
  if (!std::exchange(is_hooked_, false)) return;
  innermost_watch = enclosing_;
  const bool is_replaced = PyThreadState_Get()->c_profilefunc != hook;
  has_heard_ &= !is_replaced;
  if (enclosing_ == nullptr && !is_replaced) PyEval_SetProfile(profiler_, profiler_object_.ptr());
}

bool Watch::stop() {
  unhook();
  const Unheard unheard;
  return findings_.attr("finish")().is(Py_True);
}

int Watch::hook(PyObject* profiler, PyFrameObject* frame, int event, PyObject* argument) {
  return guard_slot(-1, [&] {
    const Watch* outermost = nullptr;
    for (Watch* watch = innermost_watch; watch != nullptr; watch = watch->enclosing_) {
      watch->hear(frame, event, argument);
      outermost = watch;
    }
    const bool is_profiled = outermost != nullptr && outermost->profiler_ != nullptr;
    return is_profiled ? outermost->profiler_(profiler, frame, event, argument) : 0;
  });
}

void Watch::hear(PyFrameObject* frame, int event, PyObject* argument) {
  const Author caller = frames_.empty() ? Author::Frit : frames_.back().author;
  if (event == PyTrace_CALL) {
    const Frame entered = caller == Author::Ignored ? Frame{frame, caller} : enter(frame, caller);
    if (entered.author == Author::Library && caller != Author::Library)
      findings_.attr("enter_library")(as_object(frame));
    frames_.push_back(entered);
  } else if (event == PyTrace_C_CALL) {
    if (is_print(argument)) {
      frames_.push_back({nullptr, Author::Ignored});
    } else if (caller != Author::Ignored && is_impure(argument)) {
      findings_.attr("call_impure")(as_object(frame), nb::handle(argument));
    }
  } else if (event == PyTrace_RETURN || is_print(argument)) {
    if (frames_.empty() || frames_.back().frame != (event == PyTrace_RETURN ? frame : nullptr))
      return;
    const bool is_kept = frames_.back().is_memoised && argument != nullptr;
    frames_.pop_back();
    if (is_kept) findings_.attr("memoise")(nb::handle(argument));
  }
}

Watch::Frame Watch::enter(PyFrameObject* frame, Author caller) {
  nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  nb::object globals = nb::steal(PyFrame_GetGlobals(frame));
  const std::pair key(code.ptr(), globals.ptr());
  auto known = codes_.find(key);
  if (known == codes_.end()) {
    const nb::object found = findings_.attr("enter")(code, globals, caller == Author::Library);
    Code entry{std::move(code), std::move(globals), nb::cast<Author>(found[0]),
               nb::cast<bool>(found[1])};
    known = codes_.emplace(key, std::move(entry)).first;
  }
  ++known->second.runs;
  return {frame, known->second.author, known->second.is_memoised};
}

nb::dict Watch::runs() const {
  const nb::dict counts;
  for (const auto& [key, each] : codes_) {
    if (each.author != Author::User) continue;
    counts[each.code] = nb::cast<std::int64_t>(counts.attr("get")(each.code, 0)) + each.runs;
  }
  return counts;
}

bool Watch::is_keeping() {
  for (const Watch* watch = innermost_watch; watch != nullptr; watch = watch->enclosing_) {
    if (watch->take_in_) return true;
  }
  return false;
}

void Watch::adopt(const nb::object& ran) {
  for (Watch* watch = innermost_watch; watch != nullptr; watch = watch->enclosing_) {
    const auto is_it = [&](const nb::object& each) { return each.is(ran); };
    if (!watch->take_in_ || std::ranges::any_of(watch->adopted_, is_it)) continue;
    const Unheard unheard;
    watch->findings_.attr("adopt")(ran);
    watch->adopted_.push_back(ran);
  }
}

void Watch::open(nb::handle object) {
  for (const Watch* watch = innermost_watch; watch != nullptr; watch = watch->enclosing_) {
    const Unheard unheard;
    watch->findings_.attr("open")(object);
  }
}

Array Watch::take_in(nb::handle source, Array copy) {
  const Watch* watch = innermost_watch;
  while (watch != nullptr && !watch->take_in_) watch = watch->enclosing_;
  if (watch == nullptr) return copy;
  const Unheard unheard;
  return watch->take_in_(source, std::move(copy));
}

}  // namespace frit::python
