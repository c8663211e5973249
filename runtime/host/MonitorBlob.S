// The ptrace monitor's code, and the step from the host into it.

#include <asm/unistd.h>

// Whole pages, since they are all that the monitor keeps of the program.
.section .text.mvx_monitor, "ax", @progbits
.globl MvxMonitorBegin, MvxMonitorEnd
.hidden MvxMonitorBegin, MvxMonitorEnd
.balign 4096
MvxMonitorBegin:
  .incbin MVX_MONITOR_BLOB
.balign 4096, 0xcc
MvxMonitorEnd:

// i64 mvxCloneMonitor(u64 Flags, u64 StackTop, void *Pid, MonitorRegion *)
.text
.globl mvxCloneMonitor
.hidden mvxCloneMonitor
.type mvxCloneMonitor, @function
mvxCloneMonitor:
  .cfi_startproc
  movq %rcx, %r9
  movl $__NR_clone, %eax
  syscall
  testq %rax, %rax
  jz 1f
  ret
1:
  .cfi_undefined %rip
  xorl %ebp, %ebp
  movq %r9, %rdi
  callq MvxMonitorBegin
  ud2
  .cfi_endproc
.size mvxCloneMonitor, . - mvxCloneMonitor

.section .note.GNU-stack, "", @progbits
