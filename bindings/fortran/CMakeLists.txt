get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT MULLION_BUILD_FORTRAN OR NOT Fortran IN_LIST languages)
  mullion_summarize("Fortran module: left out, since there is no Fortran compiler or MULLION_BUILD_FORTRAN is off")
  return()
endif()

include(CheckFortranSourceCompiles)
check_fortran_source_compiles("
  subroutine s(a)
    type(*), optional :: a(..)
    if (is_contiguous(a)) return
  end subroutine
  end" MULLION_HAS_FORTRAN_2018 SRC_EXT f90)
if(NOT MULLION_HAS_FORTRAN_2018)
  mullion_summarize("Fortran module: left out, since ${CMAKE_Fortran_COMPILER} lacks arrays of assumed rank")
  return()
endif()
mullion_summarize("Fortran module: built by ${CMAKE_Fortran_COMPILER}")

add_library(mullion_fortran SHARED core.f90 types.F90 mullion.f90)
add_library(mullion::fortran ALIAS mullion_fortran)
mullion_configure_library(mullion_fortran)
set_target_properties(mullion_fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
target_include_directories(mullion_fortran PRIVATE . INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/modules>
                                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mullion/fortran>)
target_link_libraries(mullion_fortran PRIVATE mullion)
