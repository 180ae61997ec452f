/* Cross-compiles with templates/board_start.c.in and board.ld, and runs the program under QEMU. */
#include "cli/board.h"

#include "base/embedded.h"
#include "base/refusal.h"
#include "cli/sources.h"
#include "cli/temporary.h"
#include "cli/tool.h"

#include <inttypes.h>

/* An instruction takes 2 to the TIME_SHIFT nanoseconds. RESERVED is for code, the stack and the C library. */
enum { MIB = 1 << 20, RESERVED = MIB, TIME_SHIFT = 8 };

struct Board {
    const char *core, *machine;
    uint32_t memory, memory_size;
    uint32_t counters; /* the address of the FPGA's hundredths of a second, which its ticks follow */
    int megahertz;     /* of those ticks, which need not be the processor's */
};

static const Board boards[] = {
    {"cortex-m4", "mps2-an386", 0x21000000, 16 * MIB, 0x40028014, 25},
    {"cortex-m55", "mps3-an547", 0x60000000, 256 * MIB, 0x49302014, 20},
};

const Board *board_for(const Target *target) {
    for (size_t i = 0; i < G_N_ELEMENTS(boards); i++)
        if (g_strcmp0(target->core, boards[i].core) == 0)
            return &boards[i];
    return NULL;
}

const char *board_name(const Board *board) { return board->machine; }

static TextList compiler_of(const VerifyOptions *options) {
    return tool_command(options->compiler, "arm-none-eabi-gcc", "gcc-arm-none-eabi and libnewlib-arm-none-eabi");
}

static TextList emulator_of(const VerifyOptions *options) {
    return tool_command(options->runner, "qemu-system-arm", "qemu-system-arm");
}

void board_require_tools(const VerifyOptions *options) {
    TextList command = compiler_of(options);
    emulator_of(options);
    PUSH(command, "-print-file-name=rdimon.specs");
    if (!g_path_is_absolute(run_tool(command, "ask the C compiler for its library", NULL, true)))
        refuse("%s has no newlib for Arm; on Debian and Ubuntu, install gcc-arm-none-eabi and libnewlib-arm-none-eabi",
               command.items[0]);
}

void board_require_room(const Board *board, const Program *program, double bytes) {
    if ((double)program->weight_bytes + bytes > board->memory_size - RESERVED)
        refuse("the model does not fit the emulated board: it needs %" PRId64 " bytes for weights and %.0f for the "
               "workspace, inputs and outputs, and %s has %" PRIu32 " MiB for them all",
               program->weight_bytes, bytes, board->machine, (board->memory_size - RESERVED) / MIB);
}

const char *board_counting_text(const Board *board, int kernel_count) {
    return embedded_template("templates/counting.c.in", "KERNEL_COUNT", arena_format("%d", kernel_count), "MEGAHERTZ",
                             arena_format("%d", board->megahertz), "INSTRUCTION_NANOSECONDS",
                             arena_format("%d", 1 << TIME_SHIFT), "COUNTERS",
                             arena_format("0x%" PRIX32, board->counters), NULL);
}

static void cross_compile(const Harness *harness, TextList words) {
    TextList command = compiler_of(harness->options);
    append_words(&command, WORDS(arena_format("-mcpu=%s", harness->board->core), "-mthumb", "-mfloat-abi=hard", "-I",
                                 harness->folder));
    append_words(&command, words);
    append_words(&command, harness->options->flags);
    PUSH(command, "-lm");
    run_tool(command, "build the generated C (see --cc and --cflags)", NULL, false);
}

void board_execute(const Harness *harness) {
    const Board *board = harness->board;
    const char *object = temporary_path_in(harness->folder, "model.o");
    cross_compile(harness, WORDS("-c", harness->model_source, "-o", object));
    cross_compile(
        harness,
        WORDS(object, harness->main_source, copy_template(harness->folder, "templates/board_start.c.in", "start.c"),
              "-nostartfiles", "--specs=rdimon.specs",
              arena_format("-Wl,--gc-sections,--defsym=board_memory=%" PRIu32 ",--defsym=board_memory_size=%" PRIu32,
                           board->memory, board->memory_size),
              "-T", copy_template(harness->folder, "templates/board.ld", "board.ld"), "-o", harness->executable));
    TextList command = emulator_of(harness->options);
    append_words(&command, WORDS("-M", board->machine, "-nodefaults", "-display", "none", "-nic", "none",
                                 "-semihosting", "-kernel", "harness", "-append", "trials results"));
    if (harness->options->measures)
        append_words(&command, WORDS("-icount", arena_format("shift=%d", TIME_SHIFT)));
    /* Quietly, since it warns that the board's network port is not connected. */
    run_tool(command, "run the generated C", harness->folder, true);
}

/* Links the model alone. */
Footprint board_footprint(const Harness *harness) {
    const char *alone = temporary_path_in(harness->folder, "alone");
    const Options *options = harness->program->graph->options;
    TextList words = {0};
    append_words(&words, WORDS(arena_format("%s/model.o", harness->folder), "-nostartfiles", "--specs=nano.specs",
                               arena_format("-Wl,--gc-sections,--entry=%s_run", options->name), "-o", alone));
    /* The harness holds the shared routines, and the linker drops the rest of it. */
    if (options->links_runtime)
        append_words(&words, WORDS("-ffunction-sections", "-fdata-sections", harness->main_source));
    cross_compile(harness, words);
    TextList command = tool_command((TextList){0}, "arm-none-eabi-size", "binutils-arm-none-eabi");
    append_words(&command, WORDS("--format=gnu", alone));
    const char *table = run_tool(command, "measure the code", NULL, true);
    char *next;
    Footprint footprint = {g_ascii_strtoll(table + strcspn(table, "\n"), &next, 10)};
    footprint.constants = g_ascii_strtoll(next, NULL, 10);
    return footprint;
}
