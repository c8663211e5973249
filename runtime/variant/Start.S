// The pieces of a variant that handle its stack directly.

        .section .text.start, "ax", @progbits
        .globl  __mvx_start
        .hidden __mvx_start
// The first byte of an image. The stack pointer is at the control block.
__mvx_start:
        xorl    %ebp, %ebp
        call    __mvx_run_gate
        ud2

        .text
        .globl  __mvx_setjump
        .hidden __mvx_setjump
// Calls __mvx_call_setjump with the same arguments, and as a sixth the
// registers that __mvx_resume_jump needs to return from here.
__mvx_setjump:
        leaq    8(%rsp), %rax
        pushq   (%rsp)
        pushq   %rax
        pushq   %r15
        pushq   %r14
        pushq   %r13
        pushq   %r12
        pushq   %rbx
        pushq   %rbp
        movq    %rsp, %r9
        pushq   %rax
        call    __mvx_call_setjump
        ud2

        .globl  __mvx_resume_jump
        .hidden __mvx_resume_jump
// void __mvx_resume_jump(const u64 *Registers, u64 Value)
__mvx_resume_jump:
        movq    %rsi, %rax
        movq    (%rdi), %rbp
        movq    8(%rdi), %rbx
        movq    16(%rdi), %r12
        movq    24(%rdi), %r13
        movq    32(%rdi), %r14
        movq    40(%rdi), %r15
        movq    48(%rdi), %rsp
        jmpq    *56(%rdi)

        .section .note.GNU-stack, "", @progbits
