/* onnxcc._call: one call of a generated model from Python. Arrays are reached through the buffer protocol and
   numpy.empty, so one build serves every Python from 3.11 on and every NumPy. The GIL guards all that is shared. */
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(size_t) == sizeof(uint64_t) && sizeof(void *) == sizeof(uint64_t),
               "the struct of arguments is filled as an array of equal words");

enum { MOST_AXES = 16, ALIGNMENT = 64, FOUND = -1 };
#define UNKNOWN SIZE_MAX

/* The objects are borrowed from the arguments of make_call. */
typedef struct Tensor {
    PyObject *name, *dtype;
    PyObject *shape;  /* as an error message shows it */
    PyObject *labels; /* of an output whose rows become dictionaries, else None */
    Py_ssize_t element_size, count_place;
    int packed_bits, is_text, rank;
    bool is_staged; /* the model holds it in another form or at another size than NumPy does */
    /* Of an input: the extent, or the complement of its dimension's number. Of an output: a place in the sizes. */
    Py_ssize_t extents[MOST_AXES];
} Tensor;

/* What one call works in. It is kept for the next. */
typedef struct Frame {
    struct Frame *next;
    char *memory; /* the workspace, then the staged tensors */
    size_t room;
    size_t *dimensions; /* the start of the model's struct of arguments */
    char **pointers;    /* its tensors and found sizes */
    size_t *sizes, *found;
    Py_buffer views[]; /* of each tensor; `obj` is NULL where none is held */
} Frame;

typedef struct Model {
    PyObject *arguments, *array_type, *empty, *fail, *reserve_gpu, *minimums, *dtype_name;
    union {
        int (*on_cpu)(void *workspace, size_t workspace_size, const void *arguments);
        int (*on_gpu)(void *gpu, void *stream, const void *arguments);
    } run;
    int (*measure)(const size_t *dimensions, size_t *sizes);
    Py_ssize_t dimension_count, input_count, tensor_count, size_count, found_count;
    int takes_seed;
    Frame *spare;
    Tensor tensors[];
} Model;

typedef enum Outcome { DONE, RAISED, NEEDS_CONVERSION } Outcome;

static Frame *take_frame(Model *model) {
    Frame *frame = model->spare;
    if (frame) {
        model->spare = frame->next;
        return frame;
    }
    size_t words = model->dimension_count + 1 + model->tensor_count + 2 * model->found_count + model->size_count;
    frame = calloc(1, sizeof *frame + model->tensor_count * sizeof(Py_buffer) + words * sizeof(size_t));
    if (!frame)
        return (Frame *)PyErr_NoMemory();
    frame->dimensions = (size_t *)(frame->views + model->tensor_count);
    frame->pointers = (char **)(frame->dimensions + model->dimension_count + model->takes_seed);
    frame->found = (size_t *)(frame->pointers + model->tensor_count + model->found_count);
    frame->sizes = frame->found + model->found_count;
    for (Py_ssize_t i = 0; i < model->found_count; i++)
        frame->pointers[model->tensor_count + i] = (char *)&frame->found[i];
    return frame;
}

static void return_frame(Model *model, Frame *frame) {
    for (Py_ssize_t i = 0; i < model->tensor_count; i++)
        PyBuffer_Release(&frame->views[i]);
    frame->next = model->spare;
    model->spare = frame;
}

static PyObject *tuple_of(const size_t *numbers, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromSize_t(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static Outcome raise_shape(const Tensor *tensor, const Py_buffer *view, const char *reason) {
    PyObject *given = tuple_of((const size_t *)view->shape, view->ndim);
    if (given)
        PyErr_Format(PyExc_ValueError, "input %R has the shape %R, but must be %R%s", tensor->name, given,
                     tensor->shape, reason);
    Py_XDECREF(given);
    return RAISED;
}

static Outcome take_input(const Model *model, Frame *frame, Py_ssize_t number, PyObject *array) {
    const Tensor *tensor = &model->tensors[number];
    Py_buffer *view = &frame->views[number];
    if (!array || (PyObject *)Py_TYPE(array) != model->array_type)
        return NEEDS_CONVERSION;
    PyObject *dtype = PyObject_GetAttr(array, model->dtype_name);
    int is_right = dtype ? PyObject_RichCompareBool(dtype, tensor->dtype, Py_EQ) : -1;
    Py_XDECREF(dtype);
    if (is_right <= 0 || PyObject_GetBuffer(array, view, PyBUF_ND) < 0 ||
        (view->len && (uintptr_t)view->buf & (tensor->element_size - 1))) {
        PyErr_Clear();
        return NEEDS_CONVERSION;
    }
    if (view->ndim != tensor->rank)
        return raise_shape(tensor, view, ", which has another number of axes");
    for (int axis = 0; axis < tensor->rank; axis++) {
        Py_ssize_t extent = tensor->extents[axis];
        if (extent >= 0 && view->shape[axis] != extent)
            return raise_shape(tensor, view, "");
        if (extent >= 0)
            continue;
        size_t *dimension = &frame->dimensions[~extent];
        if (*dimension != UNKNOWN && *dimension != (size_t)view->shape[axis])
            return raise_shape(tensor, view,
                               ", where a name stands for the same extent in every input; --shape can rename it");
        *dimension = view->shape[axis];
    }
    frame->pointers[number] = view->buf;
    return DONE;
}

static Outcome take_inputs(const Model *model, Frame *frame, PyObject *feeds) {
    bool is_named = PyDict_CheckExact(feeds);
    if (is_named ? PyDict_Size(feeds) != model->input_count : !PyTuple_CheckExact(feeds))
        return NEEDS_CONVERSION;
    for (Py_ssize_t i = 0; i < model->dimension_count; i++)
        frame->dimensions[i] = UNKNOWN;
    for (Py_ssize_t i = 0; i < model->input_count; i++) {
        PyObject *array = is_named ? PyDict_GetItem(feeds, model->tensors[i].name) : PyTuple_GetItem(feeds, i);
        if (!is_named && !array)
            return RAISED;
        Outcome outcome = !is_named && array == Py_None ? DONE : take_input(model, frame, i, array);
        if (outcome != DONE)
            return outcome;
    }
    for (Py_ssize_t i = 0; i < model->dimension_count; i++)
        if (frame->dimensions[i] == UNKNOWN)
            frame->dimensions[i] = PyLong_AsSize_t(PyTuple_GetItem(model->minimums, i));
    return DONE;
}

static size_t bytes_of(const Frame *frame, const Tensor *tensor) {
    return frame->sizes[tensor->count_place] * tensor->element_size;
}

static bool is_staged(const Model *model, const Frame *frame, Py_ssize_t number) {
    return model->tensors[number].is_staged || (number < model->input_count && !frame->views[number].obj);
}

/* Saturates, so that a sum which overflows fails to be allocated. */
static size_t offset_after(size_t start, size_t bytes) {
    size_t end = start + bytes + ALIGNMENT;
    return end < start ? SIZE_MAX : end - end % ALIGNMENT;
}

static bool lay_out_memory(const Model *model, Frame *frame) {
    size_t start = model->reserve_gpu == Py_None ? offset_after(0, frame->sizes[0]) : 0, total = start;
    for (Py_ssize_t i = 0; i < model->tensor_count; i++)
        if (is_staged(model, frame, i))
            total = offset_after(total, bytes_of(frame, &model->tensors[i]));
    if (total > frame->room) {
        free(frame->memory);
        frame->memory = total < SIZE_MAX ? aligned_alloc(ALIGNMENT, total) : NULL;
        frame->room = frame->memory ? total : 0;
        if (!frame->memory)
            return PyErr_Format(PyExc_MemoryError, "the model needs %zu bytes for these inputs", total);
    }
    for (Py_ssize_t i = 0; i < model->tensor_count; i++)
        if (is_staged(model, frame, i)) {
            frame->pointers[i] = frame->memory + start;
            start = offset_after(start, bytes_of(frame, &model->tensors[i]));
        }
    return true;
}

/* NumPy gives each narrow element a byte. ONNX packs them, the first into the lowest bits. */
static void copy_bits(unsigned char *to, int to_stride, const unsigned char *from, int from_stride, int bits,
                      Py_ssize_t count) {
    memset(to, 0, (count * to_stride + 7) / 8);
    for (Py_ssize_t i = 0; i < count; i++)
        for (Py_ssize_t read = i * from_stride, written = i * to_stride, k = 0; k < bits; k++, read++, written++)
            to[written / 8] |= (from[read / 8] >> read % 8 & 1) << written % 8;
}

/* `kept` owns the texts, since another thread may change the array while the model runs. */
static const char *text_of(const Tensor *tensor, PyObject *item, PyObject *kept) {
    PyObject *text = item && PyBytes_Check(item) ? Py_NewRef(item) : PyObject_Str(item ? item : Py_None);
    bool is_kept = text && PyList_Append(kept, text) == 0;
    Py_XDECREF(text);
    if (!is_kept)
        return NULL;
    Py_ssize_t length = PyBytes_Check(text) ? PyBytes_Size(text) : 0;
    const char *bytes = PyBytes_Check(text) ? PyBytes_AsString(text) : PyUnicode_AsUTF8AndSize(text, &length);
    if (!bytes || strlen(bytes) == (size_t)length)
        return bytes;
    PyErr_Format(PyExc_ValueError, "input %R holds a NUL character, which would end a C string", tensor->name);
    return NULL;
}

static bool stage_input(const Tensor *tensor, const Frame *frame, const Py_buffer *view, void *place, PyObject **kept) {
    if (!tensor->is_text) {
        if (view->obj)
            copy_bits(place, tensor->packed_bits, view->buf, 8, tensor->packed_bits, view->len);
        else
            memset(place, 0, bytes_of(frame, tensor));
        return true;
    }
    if (!*kept && !(*kept = PyList_New(0)))
        return false;
    const char **texts = place;
    for (size_t i = 0; i < frame->sizes[tensor->count_place]; i++)
        if (!(texts[i] = view->obj ? text_of(tensor, ((PyObject **)view->buf)[i], *kept) : ""))
            return false;
    return true;
}

/* `found` moves past the extents that it gives. */
static PyObject *new_array(const Model *model, Frame *frame, Py_ssize_t number, const size_t **found) {
    const Tensor *tensor = &model->tensors[number];
    size_t extents[MOST_AXES];
    for (int axis = 0; axis < tensor->rank; axis++)
        extents[axis] = tensor->extents[axis] == FOUND ? *(*found)++ : frame->sizes[tensor->extents[axis]];
    PyObject *shape = tuple_of(extents, tensor->rank);
    PyObject *array = shape ? PyObject_CallFunctionObjArgs(model->empty, shape, tensor->dtype, NULL) : NULL;
    Py_XDECREF(shape);
    if (array && PyObject_GetBuffer(array, &frame->views[number], PyBUF_WRITABLE) < 0)
        Py_CLEAR(array);
    return array;
}

static PyObject *dictionaries(const Tensor *tensor, const Frame *frame, const float *values, const size_t **found) {
    size_t count = tensor->extents[0] == FOUND ? *(*found)++ : frame->sizes[tensor->extents[0]];
    Py_ssize_t columns = PyTuple_Size(tensor->labels);
    PyObject *rows = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; rows && i < count; i++) {
        PyObject *row = PyDict_New();
        if (!row || PyList_SetItem(rows, (Py_ssize_t)i, row) < 0)
            Py_CLEAR(rows);
        for (Py_ssize_t k = 0; rows && k < columns; k++) {
            PyObject *value = PyFloat_FromDouble(*values++);
            if (!value || PyDict_SetItem(row, PyTuple_GetItem(tensor->labels, k), value) < 0)
                Py_CLEAR(rows);
            Py_XDECREF(value);
        }
    }
    return rows;
}

static PyObject *staged_output(const Model *model, Frame *frame, Py_ssize_t number, const size_t **found) {
    const Tensor *tensor = &model->tensors[number];
    const void *place = frame->pointers[number];
    if (tensor->labels != Py_None)
        return dictionaries(tensor, frame, place, found);
    PyObject *array = new_array(model, frame, number, found);
    const Py_buffer *view = &frame->views[number];
    if (array && tensor->packed_bits)
        copy_bits(view->buf, 8, place, tensor->packed_bits, tensor->packed_bits, view->len);
    else if (array && !tensor->is_text)
        memcpy(view->buf, place, view->len);
    PyObject **items = view->buf;
    for (Py_ssize_t i = 0; array && tensor->is_text && i < view->len / tensor->element_size; i++) {
        Py_CLEAR(items[i]);
        if (!(items[i] = PyUnicode_FromString(((const char *const *)place)[i])))
            Py_CLEAR(array);
    }
    return array;
}

static bool check_status(const Model *model, int status) {
    if (status)
        Py_XDECREF(PyObject_CallFunction(model->fail, "i", status));
    return !status;
}

static bool execute(const Model *model, Frame *frame) {
    void *gpu = NULL;
    if (model->reserve_gpu != Py_None) {
        PyObject *address =
            PyObject_CallFunction(model->reserve_gpu, "(N)", tuple_of(frame->dimensions, model->dimension_count));
        gpu = address ? PyLong_AsVoidPtr(address) : NULL;
        Py_XDECREF(address);
        if (!gpu)
            return false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    int status = gpu ? model->run.on_gpu(gpu, NULL, frame->dimensions)
                     : model->run.on_cpu(frame->memory, frame->sizes[0], frame->dimensions);
    PyEval_RestoreThread(thread);
    return check_status(model, status);
}

static bool fill_outputs(const Model *model, Frame *frame, PyObject *outputs, bool staged) {
    const size_t *found = frame->found;
    for (Py_ssize_t i = model->input_count; i < model->tensor_count; i++) {
        if (model->tensors[i].is_staged != staged)
            continue;
        PyObject *output = (staged ? staged_output : new_array)(model, frame, i, &found);
        if (!output || PyList_SetItem(outputs, i - model->input_count, output) < 0)
            return false;
        frame->pointers[i] = frame->views[i].buf;
    }
    return true;
}

static PyObject *run_in(const Model *model, Frame *frame, PyObject *feeds, PyObject *seed) {
    Outcome outcome = take_inputs(model, frame, feeds);
    if (outcome != DONE)
        return outcome == RAISED ? NULL : Py_NewRef(Py_None);
    if (model->takes_seed) {
        frame->dimensions[model->dimension_count] = PyLong_AsUnsignedLongLongMask(seed);
        if (PyErr_Occurred())
            return NULL;
    }
    bool is_well = check_status(model, model->measure(frame->dimensions, frame->sizes)) && lay_out_memory(model, frame);
    PyObject *kept = NULL;
    for (Py_ssize_t i = 0; is_well && i < model->input_count; i++)
        if (is_staged(model, frame, i))
            is_well = stage_input(&model->tensors[i], frame, &frame->views[i], frame->pointers[i], &kept);
    PyObject *outputs = is_well ? PyList_New(model->tensor_count - model->input_count) : NULL;
    if (outputs && !(fill_outputs(model, frame, outputs, false) && execute(model, frame) &&
                     fill_outputs(model, frame, outputs, true)))
        Py_CLEAR(outputs);
    Py_XDECREF(kept);
    return outputs;
}

static PyObject *call(PyObject *capsule, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "expected the feeds and a seed");
    Model *model = PyCapsule_GetPointer(capsule, NULL);
    Frame *frame = take_frame(model);
    if (!frame)
        return NULL;
    PyObject *outputs = run_in(model, frame, arguments[0], arguments[1]);
    return_frame(model, frame);
    return outputs;
}

static void free_model(PyObject *capsule) {
    Model *model = PyCapsule_GetPointer(capsule, NULL);
    for (Frame *frame; (frame = model->spare); free(frame)) {
        model->spare = frame->next;
        free(frame->memory);
    }
    Py_XDECREF(model->arguments);
    Py_XDECREF(model->dtype_name);
    free(model);
}

static bool read_tensor(Model *model, Py_ssize_t number, PyObject *fields) {
    Tensor *tensor = &model->tensors[number];
    PyObject *extents;
    if (!PyArg_ParseTuple(fields, "UOnipO!OO", &tensor->name, &tensor->dtype, &tensor->element_size,
                          &tensor->packed_bits, &tensor->is_text, &PyTuple_Type, &extents, &tensor->shape,
                          &tensor->labels))
        return false;
    tensor->rank = (int)PyTuple_Size(extents);
    if (tensor->rank > MOST_AXES)
        return PyErr_Format(PyExc_ValueError, "%R has more than %d axes", tensor->name, MOST_AXES);
    tensor->is_staged = tensor->packed_bits || tensor->is_text || tensor->labels != Py_None;
    tensor->count_place = model->size_count++;
    for (int axis = 0; axis < tensor->rank; axis++) {
        PyObject *extent = PyTuple_GetItem(extents, axis);
        bool is_found = extent == Py_None;
        tensor->extents[axis] = is_found                      ? FOUND
                                : number < model->input_count ? PyLong_AsSsize_t(extent)
                                                              : model->size_count;
        *(is_found ? &model->found_count : &model->size_count) += 1;
        tensor->is_staged |= is_found;
    }
    return !PyErr_Occurred();
}

static int read_function(PyObject *number, void *function) {
    void *address = PyLong_AsVoidPtr(number);
    memcpy(function, &address, sizeof address);
    return !PyErr_Occurred();
}

static PyObject *make_call(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static PyMethodDef definition = {"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL, NULL};
    Model head = {.size_count = 1};
    PyObject *tensors;
    if (!PyArg_ParseTuple(arguments, "O&O&O!pO!nOOOO", read_function, &head.run, read_function, &head.measure,
                          &PyTuple_Type, &head.minimums, &head.takes_seed, &PyTuple_Type, &tensors, &head.input_count,
                          &head.array_type, &head.empty, &head.fail, &head.reserve_gpu))
        return NULL;
    head.dimension_count = PyTuple_Size(head.minimums);
    head.tensor_count = PyTuple_Size(tensors);
    Model *model = calloc(1, sizeof *model + head.tensor_count * sizeof(Tensor));
    if (!model)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(model, NULL, free_model);
    if (!capsule) {
        free(model);
        return NULL;
    }
    *model = head;
    model->arguments = Py_NewRef(arguments);
    model->dtype_name = PyUnicode_InternFromString("dtype");
    bool is_well = model->dtype_name;
    for (Py_ssize_t i = 0; is_well && i < model->tensor_count; i++)
        is_well = read_tensor(model, i, PyTuple_GetItem(tensors, i));
    PyObject *function = is_well ? PyCFunction_NewEx(&definition, capsule, NULL) : NULL;
    Py_DECREF(capsule);
    return function;
}

PyMODINIT_FUNC PyInit__call(void) {
    static PyMethodDef methods[] = {{"make_call", make_call, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "onnxcc._call", NULL, 0, methods};
    return PyModuleDef_Init(&module);
}
