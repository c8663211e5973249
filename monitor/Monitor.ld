/* Lays the monitor out as code and constants that start at their first byte.
   Nothing loads it, so it can have neither variables nor relocations. */

ENTRY(monitorMain)

SECTIONS {
  .text 0 : { *(.text.monitorMain) *(.text .text.*) *(.rodata .rodata.*) }
  .unsupported : { *(.data .data.* .bss .bss.* .tdata* .tbss* .init_array*) }
  .rela.dyn : { *(.rela.*) }
  /DISCARD/ : {
    *(.dynamic .dynsym .dynstr .hash .gnu.hash .eh_frame* .note.* .comment)
  }
}

ASSERT(monitorMain == ADDR(.text), "the monitor must start at its first byte")
ASSERT(SIZEOF(.unsupported) == 0, "the monitor cannot have variables")
ASSERT(SIZEOF(.rela.dyn) == 0, "the monitor cannot have relocations")
