# mullion_target_kernels(<target> <source>... [OPTIONS <option>...])
#
# Adds sources that have kernels to a target that links mullion::gpu. They are compiled for the platform and the
# architectures that Mullion was built for, with the target's include directories and definitions. OPTIONS go to hipcc
# or nvcc.
function(mullion_target_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 kernels "" "" OPTIONS)
  get_target_property(command mullion::gpu MULLION_KERNEL_COMMAND)
  set(includes "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include/?$>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  foreach(source IN LISTS kernels_UNPARSED_ARGUMENTS)
    get_filename_component(source "${source}" ABSOLUTE)
    if(NOT command)  # the emulator
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
      target_sources(${target} PRIVATE "${source}")
      continue()
    endif()
    file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${source}")
    string(MAKE_C_IDENTIFIER "${target}/${name}" stem)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${stem}.o")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d" COMMAND_EXPAND_LISTS VERBATIM
      COMMENT "Building kernels ${name}"
      COMMAND ${command} $<IF:$<CONFIG:Debug>,-g,-O3> ${kernels_OPTIONS} "-I$<JOIN:${includes},;-I>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>" -MD -MF "${object}.d" -c "${source}" -o "${object}")
    target_sources(${target} PRIVATE "${object}")
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endforeach()
endfunction()
