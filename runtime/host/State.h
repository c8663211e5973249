// Keeps the runtime's variables together, where no commit may write.

#ifndef MVX_RUNTIME_HOST_STATE_H
#define MVX_RUNTIME_HOST_STATE_H

// The linker gives bounds only to a section whose name is an identifier, and
// the compiler would give such a section room in the file.
asm(".pushsection mvx_state, \"aw\", @nobits\n.popsection");

/// For every variable with static storage. It must start as all zeroes: the
/// runtime is called before constructors have run.
#define MVX_STATE [[gnu::section("mvx_state")]] constinit

/// For the declaration of such a variable in a header. It saves a load from the
/// GOT on every use.
#define MVX_EXTERN_STATE [[gnu::visibility("hidden")]] extern constinit

#endif
