add_executable(mutant mutant.c mutate.c)
target_link_libraries(mutant PRIVATE compiler)

if(ONNXCC_FUZZ)
  target_compile_options(compiler PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
                                          -include ${CMAKE_CURRENT_SOURCE_DIR}/state.h)
  set(command ${PROJECT_SOURCE_DIR}/compiler/cli/main.c)
  set_source_files_properties(${command} PROPERTIES COMPILE_DEFINITIONS main=onnxcc_main)
  add_executable(fuzzer fuzzer.c mutate.c ${command})
  target_link_libraries(fuzzer PRIVATE compiler)
  set(wrapped exit g_hash_table_new g_hash_table_new_full g_hash_table_unref g_hash_table_destroy g_mapped_file_new
              nvrtc_compile)
  list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer ${wrapped})
endif()
