# onnxcc_add_model(<target> MODEL <file> [NAME <name>] [OPTIONS <option>...] [COMPILE_OPTIONS <flag>...]
#                  [DEPENDS <file or target>...])
#
# Compiles the model into the target, which becomes a static library if it does not exist yet.
cmake_policy(VERSION 3.20...3.25)

function(onnxcc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "MODEL;NAME" "OPTIONS;COMPILE_OPTIONS;DEPENDS")
  if(NOT DEFINED given_MODEL OR DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "onnxcc_add_model takes a target, MODEL FILE, and perhaps NAME, OPTIONS, COMPILE_OPTIONS and "
                        "DEPENDS. It was given: ${ARGV}")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "onnxcc_add_model makes C, so add C to the LANGUAGES of project()")
  endif()

  # A depfile's relative paths would be read from another folder, so there are none.
  cmake_path(ABSOLUTE_PATH given_MODEL OUTPUT_VARIABLE model)
  set(options "")
  foreach(option IN LISTS given_OPTIONS)
    if(option MATCHES "^(.+=)([^=]+\\.npy)$")
      cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 OUTPUT_VARIABLE array)
      set(option "${CMAKE_MATCH_1}${array}")
      list(APPEND given_DEPENDS "${array}")
    endif()
    list(APPEND options "${option}")
  endforeach()

  cmake_path(GET model STEM LAST_ONLY stem)
  if(DEFINED given_NAME)
    set(stem "${given_NAME}")
    list(APPEND options --name "${given_NAME}")
  endif()
  string(MAKE_C_IDENTIFIER "${stem}" identifier)
  set(step "${target}_onnxcc_${identifier}")
  if(TARGET ${step})
    message(FATAL_ERROR "${target} already has a model called ${stem}; give this one another NAME")
  endif()

  # The folder is emptied first, since each version of the weights has a file name of its own.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${step}_files")
  set(source "${folder}/${stem}.c")
  add_custom_command(
    OUTPUT "${source}" "${folder}/${stem}.h"
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND onnxcc::onnxcc "${model}" ${options} -o "${source}" --depfile "${folder}/model.d"
    DEPENDS onnxcc::onnxcc "${model}" ${given_DEPENDS}
    DEPFILE "${folder}/model.d"
    COMMENT "Compiling ONNX model ${given_MODEL}"
    VERBATIM)
  # This runs the command for a target of another directory too.
  add_custom_target(${step} DEPENDS "${source}")
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
  endif()
  add_dependencies(${target} ${step})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY GENERATED TRUE)
  _onnxcc_build_source(${target} "${source}" ";${options};" "${given_COMPILE_OPTIONS}")
endfunction()

# Adds the source to the target, with the flags and libraries that onnxcc's options call for.
function(_onnxcc_build_source target source options own_flags)
  set(flags "")
  set(runtime_flags "")
  set(libraries "")
  if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
    # Unoptimised kernels are many times slower, and break the promise about the stack.
    if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
      set(flags "$<$<OR:$<CONFIG:>,$<CONFIG:Debug>>:-O2>")
    endif()
    set(runtime_flags ${flags} -ffunction-sections -fdata-sections)
    # At link time the assembler would not find the file.
    if(options MATCHES ";--weights[=;]file;")
      list(APPEND flags -fno-lto)
    endif()
  endif()
  if(NOT MSVC)
    list(APPEND libraries m)
  endif()
  if(options MATCHES ";--threads[=;]" AND NOT options MATCHES ";--threads[=;]1;")
    find_package(OpenMP REQUIRED COMPONENTS C)
    separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_C_FLAGS}")
    list(APPEND flags ${openmp_flags})
    list(APPEND libraries ${OpenMP_C_LIBRARIES})
  endif()
  if(options MATCHES ";--blas;")
    if(NOT DEFINED BLA_VENDOR AND NOT DEFINED ENV{BLA_VENDOR})
      set(BLA_VENDOR OpenBLAS)
    endif()
    find_package(BLAS REQUIRED)
    list(APPEND libraries ${BLAS_LINKER_FLAGS} ${BLAS_LIBRARIES})
  endif()
  if(options MATCHES ";--target[=;]cuda;")
    list(APPEND libraries ${CMAKE_DL_LIBS})
  endif()

  target_sources(${target} PRIVATE "${source}")
  set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${flags} ${own_flags})
  # As a source of the target it gets the target's flags, which may choose the ABI. A linker takes one copy.
  if(options MATCHES ";--runtime[=;]link;")
    set(runtime "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/onnxcc_rt.c")
    target_sources(${target} PRIVATE "${runtime}")
    set_property(SOURCE "${runtime}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${runtime_flags})
  endif()
  # target_link_libraries would hold the project to one of its two signatures.
  foreach(library IN LISTS libraries)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:${library}>")
  endforeach()
endfunction()
