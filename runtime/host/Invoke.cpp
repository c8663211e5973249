// The unwinder's side of a call-out. It knows no language: the variants ask the
// language's own runtime which of their handlers matches.

#include "runtime/host/Invoke.h"
#include "runtime/host/Fatal.h"

#include <cstdlib>
#include <unwind.h>

namespace mvx {

static_assert(offsetof(Invocation, Running) == 24 &&
              offsetof(Invocation, Words) == 32);

void landing() asm("mvx_invoke_landing");

// There if the program has C++ in it.
[[gnu::weak, gnu::visibility("default")]] void *
beginCatch(void *Exception) asm("__cxa_begin_catch");
[[gnu::weak, gnu::visibility("default")]] void
terminate() asm("_ZSt9terminatev");

extern "C" _Unwind_Reason_Code
mvx_invoke_personality(int /*Version*/, _Unwind_Action Actions,
                       _Unwind_Exception_Class /*Class*/,
                       _Unwind_Exception *Exception, _Unwind_Context *Frame) {
  if (Actions & _UA_SEARCH_PHASE)
    return _URC_HANDLER_FOUND;
  _Unwind_SetGR(Frame, __builtin_eh_return_data_regno(0), toAddress(Exception));
  _Unwind_SetIP(Frame, toAddress(&landing));
  return _URC_INSTALL_CONTEXT;
}

extern "C" [[noreturn]] void mvx_stray_jump() {
  fatal("a longjmp went to a setjmp in a gate that has returned, or that a "
        "signal interrupted; call setjmp outside the gate");
}

void rethrow(u64 Exception) {
  _Unwind_Resume_or_Rethrow(toPointer<_Unwind_Exception>(Exception));
  if (beginCatch && terminate) {
    beginCatch(toPointer<void>(Exception));
    terminate();
  }
  abort();
}

} // namespace mvx
