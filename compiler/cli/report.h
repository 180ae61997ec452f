/* The data of onnxcc info --json and --html. Its lists refer to each other by position. */
#pragma once

#include "cli/json.h"
#include "schedule/program.h"

typedef struct Nodes {
    json_t *list, *tensors, *graph;
    GHashTable *by_origin; /* positions in the list */
} Nodes;

/* A number where it is fixed, null where only the data decides it, and otherwise its formula. */
json_t *size_json(Expression *size);
/* All that a program needs to call the generated code without reading its header. */
json_t *interface_json(const Program *program);
/* It must be called before the passes, which change tensors. */
Nodes list_nodes(const Graph *graph);
/* Adds the kernels and the buffers, as they are at these dimensions. */
void add_kernels(json_t *report, const Program *program, GHashTable *nodes_by_origin, const int64_t *dimensions);
/* Takes the nodes over. */
void print_report(const Program *program, Nodes nodes, bool as_page);
