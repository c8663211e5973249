/* Keeps the units' bitcode out of the final output. */
SECTIONS { /DISCARD/ : { *(.mvx.bitcode) } } INSERT AFTER .text;
