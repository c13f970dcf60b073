# What all of Mullion's own targets have in common. Nothing here reaches a consumer.

# Adds a line to the summary that ends the configure step.
function(mullion_summarize line)
  set_property(GLOBAL APPEND PROPERTY mullion_summary "${line}")
endfunction()

# Unless CMAKE_UNITY_BUILD is off, a target's files in one top-level folder are compiled as one, which takes a quarter of
# the time.
function(mullion_group_by_folder target)
  get_target_property(sources ${target} SOURCES)
  if(NOT sources)
    return()
  endif()
  get_target_property(home ${target} SOURCE_DIR)
  list(FILTER sources EXCLUDE REGEX "kernels/vector.cpp")  # Highway includes it once for each instruction set
  list(FILTER sources EXCLUDE REGEX "(lib/type_map|coll/call|pmpi/replacements).cpp")  # they inline all that they can see
  list(FILTER sources INCLUDE REGEX "\\.(c|cpp|hip)$")
  foreach(source IN LISTS sources)
    get_filename_component(source ${source} ABSOLUTE BASE_DIR ${home})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^[a-z]+" group ${path})
    if(path MATCHES "^bindings/shmem/")  # so that a change to the drop-in does not compile it again, and the reverse
      set(group shmem)
    endif()
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
endfunction()

function(mullion_configure_target target)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL mullion_group_by_folder ${target})")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # No fused multiply-add, so that every kernel gives the same bits.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-ffp-contract=off>"
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall;-Wextra;-Wno-compare-reals>")
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF
                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                             ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# A small collective takes 50 ns, so calls within a library bypass the dynamic linker.
function(mullion_configure_library target)
  mullion_configure_target(${target})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition;-fno-plt>")
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                             VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON
                                             INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

function(mullion_add_program target)
  add_executable(${target} ${ARGN})
  mullion_configure_target(${target})
endfunction()
