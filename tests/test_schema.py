"""proto/onnx.proto agrees with the schema of the onnx package."""

import onnx
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import FieldDescriptor

from tests.support import ROOT, run

# What our schema may say instead, since it looks the same on the wire.
STAND_INS = {
    FieldDescriptor.TYPE_MESSAGE: FieldDescriptor.TYPE_BYTES,
    FieldDescriptor.TYPE_ENUM: FieldDescriptor.TYPE_INT32,
}


def our_model_message(folder):
    compiled = folder / "schema.pb"
    run("protoc-c", f"--descriptor_set_out={compiled}", "-I", ROOT / "proto", "onnx.proto")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file[0])
    return pool.FindMessageTypeByName("onnx.ModelProto")


def assert_matches(ours, theirs, around):
    assert ours.full_name == theirs.full_name
    assert ours.full_name not in around, "protobuf-c would unpack this without a limit on nesting"
    for field in ours.fields:
        original = theirs.fields_by_name[field.name]
        assert (field.number, field.is_repeated) == (original.number, original.is_repeated), field.full_name
        assert field.type in (original.type, STAND_INS.get(original.type)), field.full_name
        if field.message_type:
            assert_matches(field.message_type, original.message_type, [*around, ours.full_name])


def test_every_field_matches_and_no_message_contains_itself(tmp_path):
    assert_matches(our_model_message(tmp_path), onnx.ModelProto.DESCRIPTOR, [])
