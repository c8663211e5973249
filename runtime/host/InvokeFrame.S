// Outcome invoke(Invocation &Call); see Invoke.h.

#define THUNK 0
#define TARGET 8
#define JUMP_TOKEN 16
#define RUNNING 24
#define WORDS 32

#define RETURNED 0
#define THROWN 1
#define JUMPED 2

        .text
        .globl  mvx_invoke, mvx_invoke_landing
        .hidden mvx_invoke, mvx_invoke_landing
        .type   mvx_invoke, @function
mvx_invoke:
        .cfi_startproc
        .cfi_personality 0x1b, mvx_invoke_personality
        .irp    register, rbp, rbx, r12, r13, r14, r15, rax
        pushq   %\register
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset %\register, 0
        .endr
        .cfi_undefined %rax
        movq    %rdi, %r12
        movb    $1, RUNNING(%r12)
        movq    THUNK(%r12), %rax
        testq   %rax, %rax
        jz      .Lsetjump
        movq    TARGET(%r12), %rdi
        leaq    WORDS(%r12), %rsi
        call    *%rax
        movl    $RETURNED, %eax
.Lleave:
        movb    $0, RUNNING(%r12)
        .cfi_remember_state
        .irp    register, rcx, r15, r14, r13, r12, rbx, rbp
        popq    %\register
        .cfi_adjust_cfa_offset -8
        .endr
        ret
        .cfi_restore_state

.Lsetjump:
        // setjmp saves %rbx and %r12, so each return knows whose it is.
        movq    JUMP_TOKEN(%r12), %rbx
        movq    WORDS(%r12), %rdi
        movq    WORDS+8(%r12), %rsi
        call    *TARGET(%r12)
        cmpb    $0, RUNNING(%r12)
        jne     1f
        call    mvx_stray_jump
1:      movq    %rax, WORDS(%r12)
        movq    %rbx, WORDS+8(%r12)
        movl    $JUMPED, %eax
        jmp     .Lleave

mvx_invoke_landing:
        movq    %rax, WORDS(%r12)
        movl    $THROWN, %eax
        jmp     .Lleave
        .cfi_endproc
        .size   mvx_invoke, . - mvx_invoke

        .section .note.GNU-stack, "", @progbits
