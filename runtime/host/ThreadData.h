// Code pointers in the initial values of thread-local variables. The loader
// copies them into each thread's block, and so no store vouches for them.

#ifndef MVX_RUNTIME_HOST_THREADDATA_H
#define MVX_RUNTIME_HOST_THREADDATA_H

namespace mvx {

/// For the calling thread. Costs two loads unless some module has such values.
void vouchThreadData();

} // namespace mvx

#endif
