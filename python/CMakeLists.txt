# The package's extension. A wheel installs it. A build inside the checkout puts it beside the Python sources, where the
# tests and the benchmark import it.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${PROJECT_BINARY_DIR} is_in_checkout)
option(ONNXCC_PYTHON "Build the extension into python/onnxcc, if Python's headers are installed" ${is_in_checkout})
if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(ONNXCC_PYTHON AND NOT ONNXCC_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
  return()
endif()

Python_add_library(_call MODULE call.c)
target_compile_definitions(_call PRIVATE Py_LIMITED_API=0x030B0000)
set_target_properties(_call PROPERTIES SUFFIX .abi3.so)
if(SKBUILD)
  # One copy of the command goes on the path. The package runs its own, wherever pip has put the two.
  install(TARGETS _call onnxcc DESTINATION onnxcc COMPONENT wheel)
  install(TARGETS onnxcc DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
else()
  set_target_properties(_call PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/onnxcc)
endif()
add_dependencies(onnxcc _call)
