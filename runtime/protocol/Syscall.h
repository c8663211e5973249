// System calls that need no C library and leave errno alone.

#ifndef MVX_RUNTIME_PROTOCOL_SYSCALL_H
#define MVX_RUNTIME_PROTOCOL_SYSCALL_H

#include "runtime/protocol/Basics.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <type_traits>

namespace mvx {

template <typename T> u64 toRegister(T Value) {
  if constexpr (std::is_null_pointer_v<T>)
    return 0;
  else if constexpr (std::is_pointer_v<T>)
    return toAddress(Value);
  else
    return static_cast<u64>(Value);
}

/// Returns the kernel's result: a negated error number on failure.
template <typename... Ts> i64 systemCall(i64 Number, Ts... Values) {
  const u64 Args[6] = {toRegister(Values)...};
  register u64 R10 asm("r10") = Args[3];
  register u64 R8 asm("r8") = Args[4];
  register u64 R9 asm("r9") = Args[5];
  asm volatile("syscall"
               : "+a"(Number)
               : "D"(Args[0]), "S"(Args[1]), "d"(Args[2]), "r"(R10), "r"(R8),
                 "r"(R9)
               : "rcx", "r11", "memory");
  return Number;
}

/// Maps zeroes that cost nothing until touched, at \p Address exactly unless
/// that is 0. Returns the address, or a negated error number.
inline i64 mapZeroes(u64 Address, u64 Size) {
  return systemCall(SYS_mmap, Address, Size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
                        (Address ? MAP_FIXED_NOREPLACE : 0),
                    -1, 0);
}

} // namespace mvx

#endif
