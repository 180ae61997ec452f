/* The onnxcc command. Every subcommand compiles the model first, and then does its own thing with the program. */
#include "base/progress.h"
#include "base/refusal.h"
#include "cli/bench.h"
#include "cli/command.h"
#include "cli/info.h"
#include "cli/output.h"
#include "cli/pipeline.h"
#include "cli/report.h"
#include "cli/self_test.h"
#include "cli/temporary.h"
#include "cli/verify.h"
#include "import/import.h"

static void list_files(const Graph *graph) {
    FOR_EACH (const char, path, graph->files)
        puts(path);
    close_written(stdout, "standard output");
}

int main(int count, char **words) {
    refuse_when_memory_ends();
    const Command *command = command_parse(count, words);
    if (command->lists_files) {
        list_files(import_model(&command->options));
        return 0;
    }
    const Target *target = target_for(&command->options);
    progress_step("read the model");
    Graph *graph = import_model(&command->options);
    Nodes nodes = command->action == ACTION_INFO && (command->json || command->html) ? list_nodes(graph) : (Nodes){0};
    arena_clear_stack();
    Program *program = compile_graph(graph, target);
    if (command->options.has_self_test) {
        progress_step("compute the self-test's answer");
        program->self_test = prepare_self_test(&command->options, target);
    }
    if (command->options.describes)
        program->description = description_of(program);
    progress_pause();
    if (nodes.graph)
        print_report(program, nodes, command->html);
    else if (command->action == ACTION_INFO)
        print_info(program);
    if (command->action == ACTION_VERIFY)
        verify_program(program, &command->verify, command->json);
    if (command->action == ACTION_BENCH)
        bench_program(program, &command->verify, command->json);
    if (command->output_path && !writes_standard_output(command))
        progress_step("write the output");
    if (command->output_path)
        write_outputs(command, program);
    if (fflush(stdout) != 0 || ferror(stdout))
        refuse_writing("standard output");
    return 0;
}
