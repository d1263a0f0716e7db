#pragma once

namespace frit::python {

/// Lets frit give up the interpreter's lock during long work and hear signals, and lets the
/// process exit while daemon threads are inside frit.
void share_interpreter_lock();

}  // namespace frit::python
