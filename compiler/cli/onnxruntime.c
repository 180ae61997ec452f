/* Both ends of the talk with the child. It first sends a complaint and its version. Then, for each list of inputs and
   of output names, it sends a complaint and the outputs. An empty complaint is success. */
#include "cli/onnxruntime.h"

#include "base/text.h"
#include "cli/onnxruntime_library.h"
#include "cli/wire.h"
#include "ops/operator.h"

#include <string.h>

enum { LOG_FATAL_ONLY = 4, OPTIMIZE_NOTHING = 0, OPTIMIZE_EXTENDED = 2, KIND_TENSOR = 1, KIND_SEQUENCE, KIND_MAP };

typedef struct Server {
    const RuntimeFunctions *call;
    void *session, *allocator;
    const char *complaint;
    LIST(void *) values; /* of the current run */
} Server;

static bool succeeds(Server *server, void *failure) {
    if (failure && !*server->complaint)
        server->complaint = g_strstrip(text_copy(server->call->failure_text(failure)));
    return !*server->complaint;
}

/* By default the graph runs as written, so that none of ONNX Runtime's rewrites colours the reference. */
static void open_session(Server *server, const OnnxRuntime *runtime) {
    const Graph *graph = runtime->graph;
    const RuntimeFunctions *call = server->call;
    void *environment = NULL, *options = NULL;
    if (!succeeds(server, call->create_environment(LOG_FATAL_ONLY, "onnxcc", &environment)) ||
        !succeeds(server, call->disable_telemetry(environment)) || !succeeds(server, call->create_options(&options)))
        return;
    g_autofree char *folder = g_path_get_dirname(graph->options->model_path);
    succeeds(server, call->set_optimization_level(options,
                                                  runtime->has_integer_kernels ? OPTIMIZE_EXTENDED : OPTIMIZE_NOTHING));
    succeeds(server, call->set_threads(options, 1));
    succeeds(server, call->set_option(options, "session.model_external_initializers_file_folder_path", folder));
    /* Otherwise its 8-bit products saturate on processors without VNNI. With the rewrites, it fails to load. */
    if (!runtime->has_integer_kernels)
        succeeds(server, call->set_option(options, "session.x64quantprecision", "1"));
    succeeds(server, call->set_option(options, "session.qdqisint8allowed", "1"));
    succeeds(server, call->default_allocator(&server->allocator));
    Bytes model = edited_model(graph);
    succeeds(server, call->create_session(environment, model.data, model.size, options, &server->session));
}

static void *tensor_from(Server *server, const Array *array) {
    const RuntimeFunctions *call = server->call;
    void *value = NULL, *bytes = NULL;
    size_t count = array_count(array);
    if (!succeeds(server, call->create_tensor(server->allocator, array->extents, array->rank,
                                              element_type_code(array->type), &value)))
        return NULL;
    PUSH(server->values, value);
    if (array->type == TYPE_STRING)
        succeeds(server, call->fill_texts(value, array->data, count));
    else if (count && succeeds(server, call->tensor_bytes(value, &bytes)))
        memcpy(bytes, packed_elements(array->type, array->data, count), packed_size(array->type, count));
    return value;
}

static void *value_from(Server *server, const Parcel *parcel) {
    void **items = NEW_ARRAY(void *, parcel->items.count), *sequence = NULL;
    for (int i = 0; i < parcel->items.count; i++)
        items[i] = tensor_from(server, &parcel->items.items[i]);
    if (!(parcel->is_sequence || parcel->has_maps) || *server->complaint)
        return items[0];
    succeeds(server, server->call->create_container(items, parcel->items.count,
                                                    parcel->has_maps ? KIND_MAP : KIND_SEQUENCE, &sequence));
    PUSH(server->values, sequence);
    return sequence;
}

static const char **texts_from(Server *server, void *value, size_t count) {
    const char **texts = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        succeeds(server, server->call->text_length(value, i, &length));
        char *text = arena_allocate(length + 1, 1);
        succeeds(server, server->call->copy_text(value, length, i, text));
        texts[i] = text;
    }
    return texts;
}

static void add_tensor(Server *server, void *value, Parcel *parcel) {
    const RuntimeFunctions *call = server->call;
    void *description = NULL, *bytes = NULL;
    int code = 0;
    size_t rank = 0;
    if (!succeeds(server, call->describe_tensor(value, &description)) ||
        !succeeds(server, call->element_type(description, &code)) || !succeeds(server, call->rank(description, &rank)))
        return;
    if (rank > MAXIMUM_RANK) {
        server->complaint = "an output has too many axes";
        return;
    }
    Array array = {element_type(code, parcel->name), (int)rank};
    succeeds(server, call->extents(description, array.extents, rank));
    size_t count = array_count(&array);
    if (array.type == TYPE_STRING)
        array.data = texts_from(server, value, count);
    else if (count && succeeds(server, call->tensor_bytes(value, &bytes)))
        array.data = unpacked_elements(array.type, bytes, count);
    PUSH(parcel->items, array);
}

/* Returns the value's kind. The two items of a map are its keys and its values. */
static int add_value(Server *server, void *value, Parcel *parcel) {
    const RuntimeFunctions *call = server->call;
    int kind = 0;
    size_t count = 0;
    if (succeeds(server, call->kind(value, &kind)) && kind == KIND_TENSOR)
        add_tensor(server, value, parcel);
    else
        succeeds(server, call->item_count(value, &count));
    parcel->has_maps |= kind == KIND_MAP;
    for (size_t i = 0; i < count; i++) {
        void *item = NULL;
        if (succeeds(server, call->item(value, (int)i, server->allocator, &item)))
            add_value(server, item, parcel);
        PUSH(server->values, item);
    }
    return kind;
}

static void fill_parcel(Server *server, void *value, Parcel *parcel) {
    int is_present = 0;
    parcel->is_absent = !value || !succeeds(server, server->call->has_value(value, &is_present)) || !is_present;
    parcel->is_sequence = !parcel->is_absent && add_value(server, value, parcel) == KIND_SEQUENCE;
}

static void answer(Server *server, ParcelList inputs, ParcelList outputs) {
    TextList input_names = {0}, output_names = {0};
    LIST(void *) given = {0};
    FOR_EACH (Parcel, input, inputs)
        if (!input->is_absent) {
            PUSH(input_names, input->name);
            PUSH(given, value_from(server, input));
        }
    FOR_EACH (Parcel, output, outputs)
        PUSH(output_names, output->name);
    void **results = NEW_ARRAY(void *, outputs.count);
    if (*server->complaint ||
        !succeeds(server, server->call->run(server->session, NULL, input_names.items, given.items, given.count,
                                            output_names.items, outputs.count, results)))
        return;
    for (int i = 0; i < outputs.count; i++) {
        fill_parcel(server, results[i], outputs.items[i]);
        PUSH(server->values, results[i]);
    }
}

static void serve(FILE *questions, FILE *answers, const void *runtime) {
    const char *version;
    Server server = {load_onnxruntime(&version), .complaint = ""};
    if (server.call)
        open_session(&server, runtime);
    write_text(answers, !server.call        ? version
                        : *server.complaint ? arena_format("%s cannot load the model: %s", version, server.complaint)
                                            : "");
    write_text(answers, version);
    while (fflush(answers) == 0 && server.call && server.session) {
        ParcelList inputs = read_parcels(questions), outputs = read_parcels(questions);
        if (feof(questions))
            return;
        server.complaint = "";
        answer(&server, inputs, outputs);
        write_text(answers, server.complaint);
        write_parcels(answers, *server.complaint ? (ParcelList){0} : outputs);
        while (server.values.count)
            server.call->release_value(server.values.items[--server.values.count]);
    }
}

static const char *verdict(OnnxRuntime *runtime, const char *complaint) {
    if (!feof(runtime->child.answers))
        return *complaint ? complaint : NULL;
    onnxruntime_close(runtime);
    return "ONNX Runtime crashed";
}

const char *onnxruntime_open(OnnxRuntime *runtime) {
    runtime->child = child_start(serve, runtime);
    const char *complaint = read_text(runtime->child.answers);
    runtime->name = read_text(runtime->child.answers);
    complaint = verdict(runtime, complaint);
    if (complaint)
        onnxruntime_close(runtime);
    return complaint;
}

const char *onnxruntime_run(OnnxRuntime *runtime, ParcelList inputs, ParcelList outputs) {
    const char *complaint = runtime->child.id ? NULL : onnxruntime_open(runtime);
    if (complaint)
        return complaint;
    write_parcels(runtime->child.questions, inputs);
    write_parcels(runtime->child.questions, outputs);
    fflush(runtime->child.questions);
    complaint = read_text(runtime->child.answers);
    ParcelList answers = read_parcels(runtime->child.answers);
    for (int i = 0; i < answers.count; i++)
        *outputs.items[i] = *answers.items[i];
    return verdict(runtime, complaint);
}

void onnxruntime_close(OnnxRuntime *runtime) {
    if (runtime->child.id)
        child_finish(runtime->child);
    runtime->child = (Child){0};
}
