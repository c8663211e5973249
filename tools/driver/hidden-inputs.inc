/* Names the plugin and the lists in the output of -E, which is where a compiler
 * cache learns what an object depends on. Each level of inclusion names one
 * file. The line numbers carry a digest of them all, in the pieces that C89
 * allows, for a cache that hashes only the preprocessed text. */

#define MVX_PASTE(A, B) A##B
#define MVX_INPUT(N) MVX_PASTE(__MVX_INPUT_, N)

#if __INCLUDE_LEVEL__ < __MVX_INPUTS
#include "hidden-inputs.inc"
#endif

#line __MVX_DIGEST_0 MVX_INPUT(__INCLUDE_LEVEL__)
#line __MVX_DIGEST_1
#line __MVX_DIGEST_2
#line __MVX_DIGEST_3

#if __INCLUDE_LEVEL__ == 1
#undef MVX_PASTE
#undef MVX_INPUT
#endif
