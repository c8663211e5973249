/* Lays an image out as one run of bytes that starts with its entry. */
ENTRY(__mvx_start)
SECTIONS {
  .image 0 : { KEEP(*(.text.start)) *(.text .text.*) *(.rodata .rodata.*) }
  .writable : { *(.data .data.* .bss .bss.* .got .got.*) }
  .relocations : { *(.rela.*) }
  /DISCARD/ : { *(.eh_frame .comment .note.* .dynsym .dynstr .dynamic .*hash) }
}
ASSERT(SIZEOF(.writable) == 0, "a variant image must have no variables")
ASSERT(SIZEOF(.relocations) == 0, "a variant image must have no relocations")
