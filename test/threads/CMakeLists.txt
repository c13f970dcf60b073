include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_cxx_source_compiles("int main() {}" MULLION_HAS_THREAD_SANITIZER)
find_program(MULLION_SETARCH setarch)
if(mullion_is_sanitized OR NOT MULLION_HAS_THREAD_SANITIZER OR NOT MULLION_SETARCH)
  mullion_summarize("tests: the one under the thread sanitizer is left out, since that cannot be used here")
  return()
endif()

# The files that touch shared memory are compiled again with the sanitizer. Those copies count only if the linker
# sees them first, and so the others come from an archive.
add_library(test_threads_rest STATIC)
target_link_libraries(test_threads_rest PUBLIC mullion_code)
add_test_program(test_threads channel_test.cpp ${PROJECT_SOURCE_DIR}/rma/channel/shared_channel.cpp
  ${PROJECT_SOURCE_DIR}/rma/watch/monitor.cpp ${PROJECT_SOURCE_DIR}/lib/kernels/adaptive_copy.cpp)
target_compile_options(test_threads PRIVATE -fsanitize=thread -g1)
# GCC warns of its fences, which only time a copy.
set_source_files_properties(${PROJECT_SOURCE_DIR}/lib/kernels/adaptive_copy.cpp PROPERTIES COMPILE_OPTIONS -w)
target_link_options(test_threads PRIVATE -fsanitize=thread LINKER:--allow-multiple-definition)
target_link_libraries(test_threads PRIVATE test_threads_rest GTest::gtest_main)

# Older sanitizers cannot find their shadow memory where addresses are widely randomised.
add_test(NAME threads.sanitized COMMAND ${MULLION_SETARCH} --addr-no-randomize $<TARGET_FILE:test_threads> --gtest_brief=1)
# MPICH brings in UCX, whose hook on madvise crashes the sanitizer as a thread ends.
set_tests_properties(threads.sanitized PROPERTIES TIMEOUT 120 SKIP_REGULAR_EXPRESSION "failed to set personality"
                                                  ENVIRONMENT UCX_MEM_EVENTS=no)
