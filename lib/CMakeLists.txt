target_sources(mullion_code PRIVATE
  device/runtime.cpp device/staging.cpp
  kernels/custom.cpp kernels/exact_total.cpp kernels/plain.cpp kernels/adaptive_copy.cpp kernels/strided.cpp
  kernels/wide.cpp
  settings/settings.cpp settings/tuning_file.cpp settings/values.cpp
  system/arena.cpp system/cpu.cpp system/free_list.cpp system/pages.cpp system/process.cpp system/program_data.cpp
  system/topology.cpp
  layout.cpp output.cpp section.cpp shape.cpp signature.cpp text.cpp trace.cpp type_map.cpp types.cpp)
target_compile_definitions(mullion_code PRIVATE MULLION_SOVERSION="${PROJECT_VERSION_MAJOR}")

if(hwy_FOUND)
  target_sources(mullion_code PRIVATE kernels/vector.cpp)
  target_compile_definitions(mullion_code PRIVATE MULLION_HAVE_HIGHWAY)
  mullion_depend_on(hwy::hwy hwy)
  mullion_summarize("kernels: vectorised with Highway ${hwy_VERSION}, chosen at run time")
else()
  mullion_summarize("kernels: plain loops, since Highway 1.0 was not found")
endif()

find_path(MULLION_HWLOC_INCLUDE hwloc/distances.h)  # a header that version 1 lacks
find_library(MULLION_HWLOC_LIBRARY hwloc)
if(MULLION_HWLOC_INCLUDE AND MULLION_HWLOC_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_hwloc)
  target_compile_definitions(mullion_code PRIVATE MULLION_HAVE_HWLOC)
  target_include_directories(mullion_code SYSTEM PRIVATE ${MULLION_HWLOC_INCLUDE})
  mullion_depend_on(${MULLION_HWLOC_LIBRARY} hwloc)
  mullion_summarize("topology: caches and NUMA domains from ${MULLION_HWLOC_LIBRARY}")
else()
  mullion_summarize("topology: nodes only, since hwloc 2 was not found")
endif()
