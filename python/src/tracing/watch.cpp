#include "tracing/watch.h"

#include <algorithm>
#include <string>

#include "binding.h"
#include "tracing/leaves.h"

namespace frit::python {
namespace {

using Author = Watch::Author;
using call_events::Event;
using call_events::Unheard;

thread_local Watch* innermost_watch = nullptr;
// `frit._outside`. The hook cannot import it, since the frame that it hears of may have no
// builtins.
nb::handle outside;
// While the garbage collector runs on this thread, the innermost watch that it has interrupted.
thread_local const Watch* interrupted_watch = nullptr;

// The collector's finalisers and callbacks are no part of a function, and must not be stopped for
// their effects. So frit's two callbacks go around those of others.
void overhear_no_collection() {
  static const nb::handle callbacks =
      nb::object(nb::module_::import_("gc").attr("callbacks")).release();
  static const nb::handle first = nb::cpp_function([](nb::handle phase, nb::handle) {
                                    if (nb::cast<std::string>(phase) == "start")
                                      interrupted_watch = innermost_watch;
                                  }).release();
  static const nb::handle last = nb::cpp_function([](nb::handle phase, nb::handle) {
                                   if (nb::cast<std::string>(phase) == "stop")
                                     interrupted_watch = nullptr;
                                 }).release();
  const auto now = nb::borrow<nb::list>(callbacks);
  if (now.size() >= 2 && nb::handle(now[0]).is(first) && nb::handle(now[now.size() - 1]).is(last))
    return;
  nb::list ordered;
  ordered.append(first);
  for (const nb::handle each : now) {
    if (!each.is(first) && !each.is(last)) ordered.append(each);
  }
  ordered.append(last);
  callbacks[nb::slice(nb::none(), nb::none(), nb::none())] = ordered;
}

struct Native {
  bool is_print;
  bool is_impure;
};

// Binding libraries give many functions one address, so the name is part of the key.
Native classify(nb::handle function) {
  if (!PyCFunction_Check(function.ptr())) return {};
  static auto& known = *new std::map<std::pair<PyCFunction, std::string>, Native>();
  static PyObject* const name = PyUnicode_InternFromString("__name__");
  const std::pair key(PyCFunction_GetFunction(function.ptr()),
                      std::string(nb::str(nb::getattr(function, name)).c_str()));
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const Native answer{key.second == "print", outside.attr("is_impure")(function).is(Py_True)};
  return known[key] = answer;
}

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
  if (innermost_watch == nullptr) {
    overhear_no_collection();
    call_events::start(tell_all);
  }
  enclosing_ = std::exchange(innermost_watch, this);
  is_hooked_ = true;
  has_heard_ = call_events::is_hearing();
}

Watch::~Watch() { unhook(); }

void Watch::unhook() {
  if (!std::exchange(is_hooked_, false)) return;
  innermost_watch = enclosing_;
  if (enclosing_ == nullptr) call_events::stop();
}

bool Watch::stop() {
  has_heard_ = has_heard_ && (!is_hooked_ || call_events::is_hearing());
  unhook();
  const Unheard unheard;
  return findings_.attr("finish")().is(Py_True);
}

void Watch::tell_all(Event event, nb::handle frame, nb::handle value) {
  for (Watch* watch = innermost_watch; watch != nullptr && watch != interrupted_watch;
       watch = watch->enclosing_)
    watch->hear(event, frame, value);
}

void Watch::hear(Event event, nb::handle frame, nb::handle value) {
  const Author caller = frames_.empty() ? Author::Frit : frames_.back().author;
  if (event == Event::Enter) {
    const Frame entered = caller == Author::Ignored ? Frame{frame, caller} : enter(frame, caller);
    if (entered.author == Author::Library && caller != Author::Library)
      findings_.attr("enter_library")(frame);
    frames_.push_back(entered);
  } else if (event == Event::EnterNative) {
    const Native native = classify(value);
    if (native.is_print) {
      frames_.push_back({{}, Author::Ignored});
    } else if (caller != Author::Ignored && native.is_impure) {
      findings_.attr("call_impure")(frame, value);
    }
  } else if (!frames_.empty() && event == Event::LeaveNative) {
    if (!frames_.back().frame.is_valid() && classify(value).is_print) frames_.pop_back();
  } else if (!frames_.empty() && frames_.back().frame.is(frame)) {
    const bool is_kept = frames_.back().is_memoised && value.is_valid();
    frames_.pop_back();
    if (is_kept) findings_.attr("memoise")(value);
  }
}

Watch::Frame Watch::enter(nb::handle frame, Author caller) {
  static PyObject* const globals_name = PyUnicode_InternFromString("f_globals");
  nb::object code = nb::steal(
      reinterpret_cast<PyObject*>(PyFrame_GetCode(reinterpret_cast<PyFrameObject*>(frame.ptr()))));
  nb::object globals = nb::getattr(frame, globals_name);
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
