# What `cmake --install` and CPack ship. The files find each other by relative paths, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A wheel's data folder becomes the root of the environment, where pip also puts the command.
set(share ${CMAKE_INSTALL_DATADIR})
set(manuals ${CMAKE_INSTALL_MANDIR})
if(SKBUILD)
  set(share ${SKBUILD_DATA_DIR}/${share})
  set(manuals ${SKBUILD_DATA_DIR}/${manuals})
endif()

install(TARGETS onnxcc COMPONENT compiler)

# It is used on the machine that builds, whatever that builds for, so it is the same for every architecture.
configure_package_config_file(cmake/onnxccConfig.cmake.in ${generated}/onnxccConfig.cmake
                              INSTALL_DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/onnxcc PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(${generated}/onnxccConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${generated}/onnxccConfig.cmake ${generated}/onnxccConfigVersion.cmake cmake/onnxccAddModel.cmake
              ${generated}/onnxcc_rt.c
        DESTINATION ${share}/cmake/onnxcc COMPONENT cmake)

configure_file(cmake/onnxcc.pc.in ${generated}/onnxcc.pc @ONLY)
install(TARGETS onnxcc_rt COMPONENT runtime)
install(FILES ${generated}/onnxcc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT runtime)

add_custom_command(
  TARGET onnxcc POST_BUILD
  COMMAND onnxcc --manual > onnxcc.1
  COMMAND onnxcc --completion bash > onnxcc.bash
  COMMAND onnxcc --completion zsh > _onnxcc
  COMMAND onnxcc --completion fish > onnxcc.fish
  WORKING_DIRECTORY ${generated})
install(FILES ${generated}/onnxcc.1 DESTINATION ${manuals}/man1 COMPONENT manual)
install(FILES ${generated}/onnxcc.bash DESTINATION ${share}/bash-completion/completions RENAME onnxcc COMPONENT manual)
install(FILES ${generated}/_onnxcc DESTINATION ${share}/zsh/site-functions COMPONENT manual)
install(FILES ${generated}/onnxcc.fish DESTINATION ${share}/fish/vendor_completions.d COMPONENT manual)

set(CPACK_GENERATOR DEB)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The onnxcc maintainers")
set(CPACK_PACKAGE_DESCRIPTION "onnxcc turns a trained model into one C file that holds its weights, and needs no
start-up, allocation or library. It takes neural networks, trees and pipelines.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev | libc-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang, lld, llvm, cmake, libopenblas-dev")
include(CPack)
