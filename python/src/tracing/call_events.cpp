#include "tracing/call_events.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "errors.h"
#include "stable_abi.h"

namespace frit::python::call_events {
namespace {

namespace nb = nanobind;

thread_local Listener thread_listener = nullptr;

}  // namespace

#if PY_VERSION_HEX >= 0x030c0000

// `sys.monitoring` reports the calls of all threads, for as long as one of them listens.
namespace {

int listening_threads = 0;
thread_local int unheard_depth = 0;
thread_local bool has_been_called = false;

bool is_listening() { return thread_listener != nullptr && unheard_depth == 0; }

void tell(Event event, nb::handle value) {
  if (PyFrameObject* frame = PyEval_GetFrame())
    thread_listener(event, reinterpret_cast<PyObject*>(frame), value);
}

// A method of a native class is reported apart from its object.
void tell_of_native(Event event, nb::handle callable, nb::handle first) {
  if (PyCFunction_Check(callable.ptr())) return tell(event, callable);
  if (Py_TYPE(callable.ptr()) != &PyMethodDescr_Type) return;
  const auto bind = slot_of<descrgetfunc>(&PyMethodDescr_Type, Py_tp_descr_get);
  const nb::object method = nb::steal(bind(callable.ptr(), first.ptr(), first.type().ptr()));
  if (!method.is_valid()) return PyErr_Clear();  // The call itself will say what is wrong.
  tell(event, method);
}

// The arguments begin with the code and the position in it.
template <Event kEvent, bool kHasResult = false>
PyObject* callback(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t /*count*/) {
  has_been_called = true;
  if (!is_listening()) Py_RETURN_NONE;
  return guard_slot<PyObject*>(nullptr, [&] {
    if constexpr (kEvent == Event::EnterNative || kEvent == Event::LeaveNative) {
      tell_of_native(kEvent, arguments[2], arguments[3]);
    } else {
      tell(kEvent, kHasResult ? arguments[2] : nullptr);
    }
    Py_RETURN_NONE;
  });
}

template <Event kEvent, bool kHasResult = false>
PyMethodDef on(const char* name) {
  const auto erased = reinterpret_cast<void (*)()>(callback<kEvent, kHasResult>);
  return {name, reinterpret_cast<PyCFunction>(erased), METH_FASTCALL, nullptr};
}

int take_tool_id(nb::handle monitoring) {
  // The first two have no customary user.
  for (const int id : {4, 3, 5, 2, 1, 0}) {
    if (!monitoring.attr("get_tool")(id).is_none()) continue;
    monitoring.attr("use_tool_id")(id, "frit");
    return id;
  }
  fail(ErrorKind::Value, "frit traces through sys.monitoring, whose six tool ids are all in use");
}

struct Tool {
  nb::handle set_events;
  /// A Python function that does nothing.
  nb::handle probe;
  int id = 0;
  int events = 0;
};

const Tool& tool() {
  static std::array callbacks = {
      on<Event::Enter>("PY_START"),       on<Event::Enter>("PY_RESUME"),
      on<Event::Enter>("PY_THROW"),       on<Event::Leave, true>("PY_RETURN"),
      on<Event::Leave, true>("PY_YIELD"), on<Event::Leave>("PY_UNWIND"),
      on<Event::EnterNative>("CALL"),     on<Event::LeaveNative>("C_RETURN"),
      on<Event::LeaveNative>("C_RAISE")};
  static Tool tool;
  if (tool.set_events.is_valid()) return tool;
  const nb::object monitoring = nb::module_::import_("sys").attr("monitoring");
  Tool made{
      .probe = nb::module_::import_("builtins").attr("eval")("lambda: 0", nb::dict()).release(),
      .id = take_tool_id(monitoring)};
  for (PyMethodDef& each : callbacks) {
    const nb::object event = monitoring.attr("events").attr(each.ml_name);
    monitoring.attr("register_callback")(made.id, event, checked(PyCFunction_New(&each, nullptr)));
    made.events |= nb::cast<int>(event);
  }
  made.set_events = nb::object(monitoring.attr("set_events")).release();
  return tool = made;
}

}  // namespace

void start(Listener listener) {
  const Tool& own = tool();
  own.set_events(own.id, own.events);
  ++listening_threads;
  thread_listener = listener;
}

void stop() {
  thread_listener = nullptr;
  if (--listening_threads == 0) tool().set_events(tool().id, 0);
}

bool is_hearing() {
  if (!is_listening()) return false;
  const Unheard unheard;
  has_been_called = false;
  tool().probe();
  return has_been_called;
}

Unheard::Unheard() { ++unheard_depth; }
Unheard::~Unheard() { --unheard_depth; }

#else

// Python 3.11 has one hook for profilers, so this passes the events on to the user's.
namespace {

thread_local Py_tracefunc profiler = nullptr;

int hook(PyObject* profiler_object, PyFrameObject* frame, int what, PyObject* value) {
  return guard_slot(-1, [&] {
    Event event = Event::LeaveNative;
    if (what == PyTrace_CALL) event = Event::Enter;
    if (what == PyTrace_RETURN) event = Event::Leave;
    if (what == PyTrace_C_CALL) event = Event::EnterNative;
    if (thread_listener != nullptr)
      thread_listener(event, reinterpret_cast<PyObject*>(frame), value);
    return profiler != nullptr ? profiler(profiler_object, frame, what, value) : 0;
  });
}

void set_hook(Py_tracefunc function) {
  PyEval_SetProfile(function, nb::borrow(PyThreadState_Get()->c_profileobj).ptr());
}

}  // namespace

void start(Listener listener) {
  thread_listener = listener;
  profiler = PyThreadState_Get()->c_profilefunc;
  set_hook(hook);
}

void stop() {
  thread_listener = nullptr;
  if (PyThreadState_Get()->c_profilefunc == hook) set_hook(profiler);
}

bool is_hearing() {
  const PyThreadState& thread = *PyThreadState_Get();
  return thread.tracing == 0 && thread.c_profilefunc == hook;
}

Unheard::Unheard() { PyThreadState_EnterTracing(PyThreadState_Get()); }
Unheard::~Unheard() { PyThreadState_LeaveTracing(PyThreadState_Get()); }

#endif

}  // namespace frit::python::call_events
