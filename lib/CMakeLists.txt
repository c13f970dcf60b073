target_sources(mullion PRIVATE
  kernels/custom.cpp kernels/exact_total.cpp kernels/plain.cpp kernels/publisher.cpp kernels/strided.cpp
  kernels/wide.cpp
  settings/settings.cpp settings/values.cpp
  system/arena.cpp system/cpu.cpp system/free_list.cpp system/pages.cpp
  layout.cpp section.cpp shape.cpp signature.cpp text.cpp types.cpp)

if(hwy_FOUND)
  target_sources(mullion PRIVATE kernels/vector.cpp)
  target_compile_definitions(mullion PRIVATE MULLION_HAVE_HIGHWAY)
  target_link_libraries(mullion PRIVATE hwy::hwy)
  mullion_summarize("kernels: vectorised with Highway ${hwy_VERSION}, chosen at run time")
else()
  mullion_summarize("kernels: plain loops, since Highway 1.0 was not found")
endif()
