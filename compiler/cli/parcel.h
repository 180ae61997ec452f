/* An input or output as ONNX holds it, and the plain tensors that stand for it in the generated code. */
#pragma once

#include "cli/arrays.h"

typedef struct Parcel {
    const char *name;
    bool is_sequence, is_absent;
    bool has_maps;     /* its items are then the keys and the values of each map in turn */
    LIST(Array) items; /* one for a tensor */
} Parcel;
typedef LIST(Parcel *) ParcelList;

/* `arrays` and `tensors` are all of the model's inputs, or all of its outputs. */
Parcel *parcel_from(const Port *port, const Array *arrays);
void parcel_spread(const Parcel *parcel, const Port *port, TensorList tensors, Array *arrays);
/* Whether this array only fills the place of an optional that is absent. */
bool is_placeholder(PortList ports, const Array *arrays, int position);

/* Reads a TensorProto, a SequenceProto, a MapProto or an OptionalProto, whichever the port takes, or refuses it. */
Parcel *read_parcel_file(const char *path, const Port *port);
