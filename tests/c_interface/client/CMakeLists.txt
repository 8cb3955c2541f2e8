# Asks of the package what DLA-Future-Fortran and CP2K do.
cmake_minimum_required(VERSION 3.18)
project(client Fortran C)

find_package(Wrapper REQUIRED)
find_package(DLAF 0.10.0 REQUIRED COMPONENTS SCALAPACK)

get_target_property(includes DLAF::DLAF INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(libraries DLAF::dlaf.prop INTERFACE_LINK_LIBRARIES)
if(NOT EXISTS "${includes}/dlaf_c/grid.h" OR NOT DLAF::SCALAPACK IN_LIST libraries)
  message(FATAL_ERROR "The package gives ${includes} and ${libraries}")
endif()
include_directories(${includes})

# It calls ScaLAPACK and LAPACK, and names only this target.
add_executable(client client.f90)
target_link_libraries(client PRIVATE DLAF::DLAF)
