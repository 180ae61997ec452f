cmake_minimum_required(VERSION 3.20)
project(read_digit LANGUAGES C)

# onnxcc runs on this machine, so a cross build must not look for it in the target's root.
find_package(onnxcc 0.1 REQUIRED NO_CMAKE_FIND_ROOT_PATH)

add_executable(read_digit ../demo/main.c)
onnxcc_add_model(read_digit MODEL ../../models/digits.onnx)
