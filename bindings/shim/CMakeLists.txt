function(add_shim target kind loader)
  add_library(mullion_${target} ${kind} interpose.cpp linkage.cpp ${loader})
  add_library(mullion::${target} ALIAS mullion_${target})
  mullion_configure_library(mullion_${target})
  set_target_properties(mullion_${target} PROPERTIES OUTPUT_NAME mullion_pmpi EXPORT_NAME ${target} CXX_VISIBILITY_PRESET hidden)
  target_compile_features(mullion_${target} PRIVATE cxx_std_20)
  target_compile_definitions(mullion_${target} PRIVATE MULLION_SOVERSION="${PROJECT_VERSION_MAJOR}" ${MPI_CXX_COMPILE_DEFINITIONS})
  target_include_directories(mullion_${target} SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_link_libraries(mullion_${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

# It needs only the C library, and so brings nothing into a program that it leaves alone.
add_shim(pmpi SHARED loader.cpp)
add_dependencies(mullion_pmpi mullion)
target_link_options(mullion_pmpi PRIVATE LINKER:--as-needed)
mullion_limit_exports(mullion_pmpi exports_of_pmpi.map)

# A Fortran program names none of its symbols, so the linker must be told to keep it.
target_link_options(mullion_pmpi INTERFACE LINKER:--no-as-needed)

if(MULLION_BUILD_STATIC)
  add_shim(pmpi_static STATIC static_loader.cpp)
  target_link_libraries(mullion_pmpi_static PRIVATE mullion_static)
  target_link_options(mullion_pmpi_static INTERFACE LINKER:-u,MPI_Init)
endif()
