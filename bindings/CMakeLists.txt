add_library(mullion_pmpi SHARED
  pmpi/datatypes.cpp pmpi/drop_in.cpp pmpi/interpose.cpp pmpi/linkage.cpp pmpi/mirror.cpp pmpi/packer.cpp
  pmpi/report.cpp pmpi/take.cpp pmpi/take_uneven.cpp pmpi/teams.cpp)
add_library(mullion::pmpi ALIAS mullion_pmpi)
mullion_configure_library(mullion_pmpi)
set_target_properties(mullion_pmpi PROPERTIES EXPORT_NAME pmpi CXX_VISIBILITY_PRESET hidden)
target_link_libraries(mullion_pmpi PRIVATE mullion ${CMAKE_DL_LIBS})
