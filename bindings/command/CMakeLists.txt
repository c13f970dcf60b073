find_path(MULLION_CLI11_INCLUDE CLI/CLI.hpp)
if(NOT MULLION_BUILD_COMMAND OR NOT MULLION_CLI11_INCLUDE)
  mullion_summarize("the mullion command: left out, since CLI11 was not found or MULLION_BUILD_COMMAND is off")
  return()
endif()
mullion_summarize("the mullion command: built")

mullion_add_program(mullion_command
  bench.cpp compare.cpp explain.cpp info.cpp job.cpp main.cpp page.cpp preload.cpp run.cpp terminal.cpp tune.cpp
  draw/schedule_picture.cpp draw/speed_picture.cpp measure/load.cpp measure/race.cpp measure/trials.cpp
  measure/tuner.cpp)
set_target_properties(mullion_command PROPERTIES OUTPUT_NAME mullion INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(mullion_command SYSTEM PRIVATE ${MULLION_CLI11_INCLUDE})
target_link_libraries(mullion_command PRIVATE mullion_code)
add_dependencies(mullion_command mullion_pmpi)

# Options are read once, and CLI11 takes long to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(mullion_command PRIVATE
  MULLION_VERSION="${PROJECT_VERSION}" MULLION_LIBRARIES_FROM_PROGRAMS="${libraries}"
  MULLION_GPU_PLATFORM="$<IF:$<TARGET_EXISTS:mullion_gpu>,${mullion_platform},no>"
  MULLION_GPU_LIBRARY="$<$<TARGET_EXISTS:mullion_gpu>:$<TARGET_SONAME_FILE_NAME:mullion_gpu>>")
