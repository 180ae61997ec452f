/* OpenVINO through its C interface. */
#include "race.h"

#include <openvino/c/openvino.h>
#include <stdio.h>
#include <string.h>

static ov_infer_request_t *request;
static const Course *bound_course;
/* Copying a small input costs far less than binding another. */
static void *copies[MAX_TENSORS];

static void check(ov_status_e status) {
    if (status != OK)
        fail("openvino", ov_get_last_err_msg());
}

static void bind_tensor(const Tensor *tensor, void *data) {
    ov_tensor_t *own, *bound;
    ov_element_type_e type;
    check(ov_infer_request_get_tensor(request, tensor->name, &own));
    check(ov_tensor_get_element_type(own, &type));
    ov_tensor_free(own);
    ov_shape_t shape = {tensor->rank, (int64_t *)tensor->shape};
    check(ov_tensor_create_from_host_ptr(type, shape, data, &bound));
    check(ov_infer_request_set_tensor(request, tensor->name, bound));
}

static double open_model(const Course *course) {
    bound_course = course;
    char threads[16];
    snprintf(threads, sizeof threads, "%d", course->threads);
    /* Without the precision hint it computes in bfloat16 where the processor can. */
    const ov_property_t properties[] = {
        {ov_property_key_hint_inference_precision, "f32"},
        {ov_property_key_hint_performance_mode, "LATENCY"},
        {ov_property_key_inference_num_threads, threads},
        {ov_property_key_hint_enable_cpu_pinning, "NO"},
    };
    ov_core_t *core;
    ov_compiled_model_t *model;
    check(ov_core_create(&core));
    check(ov_core_compile_model_from_file_props(core, "peer.onnx", "CPU", sizeof properties / sizeof *properties,
                                                properties, &model));
    check(ov_compiled_model_create_infer_request(model, &request));
    for (int index = 0; index < course->tensor_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        copies[index] = course->feed_count > 1 && index < course->input_count ? allocate(tensor->bytes) : NULL;
        bind_tensor(tensor, copies[index] ? copies[index] : tensor->data);
    }
    return 1;
}

static void run(size_t feed) {
    for (int index = 0; index < bound_course->input_count && copies[index]; index++)
        memcpy(copies[index], feed_data(&bound_course->tensors[index], feed), bound_course->tensors[index].bytes);
    check(ov_infer_request_infer(request));
}

const Contestant openvino_contestant = {"openvino", open_model, run, NULL};
