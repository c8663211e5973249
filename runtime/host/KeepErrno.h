// The program must not see the runtime in errno.

#ifndef MVX_RUNTIME_HOST_KEEPERRNO_H
#define MVX_RUNTIME_HOST_KEEPERRNO_H

#include <cerrno>

namespace mvx {

class KeepErrno {
public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno &) = delete;
  KeepErrno &operator=(const KeepErrno &) = delete;
  ~KeepErrno() { errno = Saved; }

private:
  int Saved = errno;
};

} // namespace mvx

#endif
