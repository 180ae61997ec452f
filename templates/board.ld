/* For QEMU's Cortex-M boards. All but the vector table lies in the board's largest RAM, which the link command gives
   as --defsym=board_memory=ADDRESS and --defsym=board_memory_size=BYTES before this script. */
ENTRY(board_reset)

SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .text board_memory : { *(.text*) }
    .rodata : { *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    /* On a page of its own, since the emulator is slow to write to a page that holds code. */
    .data ALIGN(4K) : { *(.data*) }
    .bss : { board_zeros = .; *(.bss* COMMON) }
    board_heap = ALIGN(8);
    end = board_heap;
    board_stack_top = board_memory + board_memory_size;
    board_stack_limit = board_stack_top - 256K;
    ASSERT(board_heap <= board_stack_limit, "the program does not fit the emulated board")
}
