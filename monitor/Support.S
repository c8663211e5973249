// What the monitor would otherwise take from a C library.

.macro function name
  .section .text.\name, "ax", @progbits
  .globl \name
  .hidden \name
  .type \name, @function
\name:
.endm

#include <asm/unistd.h>

function memcpy
  movq %rdi, %rax
  movq %rdx, %rcx
  rep movsb
  ret

function memset
  movq %rdi, %r8
  movl %esi, %eax
  movq %rdx, %rcx
  rep stosb
  movq %r8, %rax
  ret

// i64 startThread(u64 Flags, u64 StackTop, void (*Body)(void *), void *Argument)
function startThread
  movq %rcx, %r9
  movl $__NR_clone, %eax
  syscall
  testq %rax, %rax
  jz 1f
  ret
1:
  xorl %ebp, %ebp
  movq %r9, %rdi
  callq *%rdx
  ud2

.section .note.GNU-stack, "", @progbits
