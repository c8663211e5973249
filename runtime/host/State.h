// Keeps the runtime's variables together, where no commit may write.

#ifndef MVX_RUNTIME_HOST_STATE_H
#define MVX_RUNTIME_HOST_STATE_H

/// For every variable with static storage. It must start as all zeroes: the
/// runtime is called before constructors have run.
#define MVX_STATE [[gnu::section(".bss.mvx_state")]] constinit

#endif
