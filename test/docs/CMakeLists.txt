# The manual's code samples must compile. Those in Fortran are linked too. None is run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(gpu_page ${PROJECT_SOURCE_DIR}/docs/gpu.md)
list(REMOVE_ITEM pages ${gpu_page})

function(extract_samples file language)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk)
  add_custom_command(OUTPUT ${file} DEPENDS ${script} ${ARGN} VERBATIM
    COMMAND awk -v language=${language} -v output=${file} -f ${script} ${ARGN})
endfunction()

function(add_samples target library)
  add_library(${target} STATIC ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O0 -Werror=return-type $<$<COMPILE_LANGUAGE:C>:-Werror=implicit>)
  target_link_libraries(${target} PRIVATE ${library})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF C_STANDARD 99 C_EXTENSIONS OFF)
endfunction()

extract_samples(samples.cpp cpp ${pages})
extract_samples(samples.c c ${pages})
add_samples(samples mullion_headers samples.cpp samples.c)

extract_samples(samples.f90 fortran ${pages})
mullion_add_fortran_program(fortran_samples ${CMAKE_CURRENT_BINARY_DIR}/samples.f90 USES_MODULE
                            OPTIONS -w -I${CMAKE_CURRENT_SOURCE_DIR})

if(TARGET mullion_gpu)
  extract_samples(samples.hip cpp ${gpu_page})
  add_samples(gpu_samples mullion_gpu_runtime)
  target_compile_definitions(gpu_samples PRIVATE MULLION_SAMPLES_OF_GPU)
  mullion_target_kernels(gpu_samples ${CMAKE_CURRENT_BINARY_DIR}/samples.hip OPTIONS -w)
endif()
