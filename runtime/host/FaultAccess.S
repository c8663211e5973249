// The accesses that may fault; Faults.h describes them. None touches the stack,
// so the handler can resume any of them at mvx_try_failed.

#define FUNCTION(name)                                                         \
  .p2align 4; .globl name; .hidden name; .type name, @function; name:
#define END(name) .size name, . - name

        .text
        .cfi_startproc

.macro copy64 offset
        movdqu  \offset(%rsi), %xmm0
        movdqu  \offset+16(%rsi), %xmm1
        movdqu  \offset+32(%rsi), %xmm2
        movdqu  \offset+48(%rsi), %xmm3
        movdqu  %xmm0, \offset(%rdi)
        movdqu  %xmm1, \offset+16(%rdi)
        movdqu  %xmm2, \offset+32(%rdi)
        movdqu  %xmm3, \offset+48(%rdi)
.endm

// Copies the \size bytes at offset %rcx and goes on with the next, if all of
// them changed. %rax has the changed bits from that offset on.
.macro merge_if_whole size, scratch
        movl    %eax, %r9d
        notl    %r9d
        testb   $((1 << \size) - 1), %r9b
        jnz     1f
        mov     (%rsi,%rcx), \scratch
        mov     \scratch, (%rdi,%rcx)
        andq    $-(1 << \size), %rax
        shlq    %cl, %rax
        jmp     .Lnext_run
1:
.endm

// Comes first: the handler takes it as the start of the range.
FUNCTION(mvx_try_copy_line)
        copy64  0
        copy64  64
        copy64  128
        copy64  192
        movl    $1, %eax
        ret
END(mvx_try_copy_line)

// Each store is the widest that covers changed bytes only, so an aligned word
// or int that changed wholly is written at once.
FUNCTION(mvx_try_merge_line)
        leaq    32(%rdx), %r8
.Lquarter:
        movq    (%rdx), %rax
        cmpq    $-1, %rax
        jne     .Lnext_run
        copy64  0
        jmp     .Lnext_quarter
.Lrun:
        bsfq    %rax, %rcx
        shrq    %cl, %rax
        testb   $7, %cl
        jnz     .Lnarrow
        merge_if_whole 8, %r9
.Lnarrow:
        testb   $3, %cl
        jnz     .Lnarrower
        merge_if_whole 4, %r9d
.Lnarrower:
        testb   $1, %cl
        jnz     .Lbyte
        merge_if_whole 2, %r9w
.Lbyte:
        movzbl  (%rsi,%rcx), %r9d
        movb    %r9b, (%rdi,%rcx)
        andq    $-2, %rax
        shlq    %cl, %rax
.Lnext_run:
        testq   %rax, %rax
        jnz     .Lrun
.Lnext_quarter:
        addq    $64, %rdi
        addq    $64, %rsi
        addq    $8, %rdx
        cmpq    %r8, %rdx
        jne     .Lquarter
        movl    $1, %eax
        ret
END(mvx_try_merge_line)

FUNCTION(mvx_try_load_word)
        movq    (%rdi), %rax
        movq    %rax, (%rsi)
        movl    $1, %eax
        ret
END(mvx_try_load_word)

// Comes last: the end of the range.
FUNCTION(mvx_try_failed)
        xorl    %eax, %eax
        ret
END(mvx_try_failed)

        .cfi_endproc
        .section .note.GNU-stack, "", @progbits
