cmake_minimum_required(VERSION 3.20)
project(onnxcc VERSION 0.1.0 DESCRIPTION "compile an ONNX model into standalone C" LANGUAGES C)

option(ONNXCC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ONNXCC_FUZZ "Build the libFuzzer target; needs Clang and ONNXCC_SANITIZE" OFF)
option(ONNXCC_WERROR "Treat warnings as errors" OFF)
option(ONNXCC_STATIC "Link GLib, protobuf-c and Jansson statically, so that onnxcc needs only the C library" OFF)
option(BUILD_TESTING "Build the unit tests, if Check is installed" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Folded constants must be the same bits on every machine, so nothing may be contracted.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68)
add_compile_definitions(_XOPEN_SOURCE=700 ONNXCC_VERSION="${PROJECT_VERSION}")
if(ONNXCC_WERROR)
  add_compile_options(-Werror)
endif()
if(ONNXCC_SANITIZE)
  set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(PLUMBING REQUIRED IMPORTED_TARGET glib-2.0>=2.68 libprotobuf-c jansson)
if(ONNXCC_STATIC)
  # The C library and its parts stay shared, since NVRTC and ONNX Runtime are loaded at run time.
  list(REMOVE_ITEM PLUMBING_STATIC_LIBRARIES m dl pthread)
  foreach(name IN LISTS PLUMBING_STATIC_LIBRARIES)
    find_library(ARCHIVE_${name} lib${name}.a HINTS ${PLUMBING_STATIC_LIBRARY_DIRS} REQUIRED)
    list(APPEND archives ${ARCHIVE_${name}})
  endforeach()
  set_property(TARGET PkgConfig::PLUMBING PROPERTY INTERFACE_LINK_LIBRARIES ${archives} ${PLUMBING_STATIC_LDFLAGS_OTHER})
endif()
find_program(PROTOC protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${PROTOC} --c_out=${generated} -I${PROJECT_SOURCE_DIR}/proto onnx.proto
  DEPENDS proto/onnx.proto)

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/* templates/*)
add_custom_command(
  OUTPUT ${generated}/embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=${generated}/embedded_files.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

file(GLOB families CONFIGURE_DEPENDS compiler/ops/*.c)
add_custom_command(
  OUTPUT ${generated}/families.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${families}" -DOUTPUT=${generated}/families.c
          -P ${PROJECT_SOURCE_DIR}/cmake/families.cmake
  DEPENDS ${families} cmake/families.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS compiler/*/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(compiler STATIC ${sources} ${generated}/onnx.pb-c.c ${generated}/embedded_files.c
                            ${generated}/families.c)
target_include_directories(compiler PUBLIC compiler ${PROJECT_SOURCE_DIR})
target_include_directories(compiler SYSTEM PUBLIC ${generated})
target_link_libraries(compiler PUBLIC PkgConfig::PLUMBING ${CMAKE_DL_LIBS} m)

add_executable(onnxcc compiler/cli/main.c)
target_link_libraries(onnxcc PRIVATE compiler)

# For --runtime link. With a section for each routine, a linker can drop those that no model calls.
add_custom_command(OUTPUT ${generated}/onnxcc_rt.c COMMAND onnxcc --print-runtime > ${generated}/onnxcc_rt.c
                   DEPENDS onnxcc)
add_library(onnxcc_rt STATIC ${generated}/onnxcc_rt.c)
set_target_properties(onnxcc_rt PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(onnxcc_rt PRIVATE -ffunction-sections -fdata-sections)

include(cmake/install.cmake)
add_subdirectory(python)

pkg_check_modules(CHECK IMPORTED_TARGET check)
if(BUILD_TESTING AND CHECK_FOUND)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/hostile/compiler)
endif()
