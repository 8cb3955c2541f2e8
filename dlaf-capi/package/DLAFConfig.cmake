# The targets and variables of DLA-Future's package, for dlaf's C interface:
#
#   DLAF::DLAF       libdlaf.so and its headers. It links all the others.
#   DLAF::dlaf.prop  MPI, the next two, and the definitions that the headers need.
#   DLAF::SCALAPACK  The ScaLAPACK in DLAF_SCALAPACK_LIBRARY, which may be set to a list of libraries.
#   DLAF::LAPACK     The BLAS and LAPACK in DLAF_LAPACK_LIBRARY, by default those of libdlaf.so.
#
# ScaLAPACK is optional, unless the component SCALAPACK is asked for.
include(CMakeFindDependencyMacro)
find_dependency(MPI)

# Packages that CMake generates define this, and DLA-Future-Fortran's own counts on getting it here.
macro(check_required_components _package)
  foreach(_component IN LISTS ${_package}_FIND_COMPONENTS)
    if(${_package}_FIND_REQUIRED_${_component} AND NOT ${_package}_${_component}_FOUND)
      set(${_package}_FOUND FALSE)
      set(${_package}_NOT_FOUND_MESSAGE "Its component ${_component} was not found.")
    endif()
  endforeach()
endmacro()

function(_dlaf_find_scalapack library)
  # Debian has a ScaLAPACK for each MPI, and the symbols that libdlaf.so uses tell which is ours.
  file(STRINGS "${library}" open_mpi REGEX "^ompi_mpi_comm_world$" LIMIT_COUNT 1)
  set(mpi mpich)
  if(open_mpi)
    set(mpi openmpi)
  endif()
  find_library(DLAF_SCALAPACK_LIBRARY
    NAMES scalapack-${mpi} scalapack NAMES_PER_DIR
    HINTS ENV SCALAPACK_ROOT ENV SCALAPACKROOT ENV SCALAPACK_DIR
    PATH_SUFFIXES lib lib64
    DOC "The ScaLAPACK that programs link through DLAF::DLAF")
endfunction()

# Any other would take the place of libdlaf.so's own. Those that this machine lacks are left out.
function(_dlaf_find_lapack)
  file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/lapack.txt" installed_with ENCODING UTF-8)
  set(found "")
  foreach(library IN LISTS installed_with)
    if(EXISTS "${library}")
      list(APPEND found "${library}")
    endif()
  endforeach()
  set(DLAF_LAPACK_LIBRARY "${found}" CACHE STRING "The LAPACK that programs link through DLAF::DLAF")
endfunction()

function(_dlaf_add_targets prefix)
  add_library(DLAF::LAPACK INTERFACE IMPORTED)
  target_link_libraries(DLAF::LAPACK INTERFACE ${DLAF_LAPACK_LIBRARY})

  # It is empty where the program links ScaLAPACK itself, or its compiler does.
  add_library(DLAF::SCALAPACK INTERFACE IMPORTED)
  if(DLAF_SCALAPACK_LIBRARY)
    target_link_libraries(DLAF::SCALAPACK INTERFACE ${DLAF_SCALAPACK_LIBRARY} DLAF::LAPACK)
  endif()
  if(DLAF_SCALAPACK_LIBRARY MATCHES "\\.a(;|$)")
    # libdlaf.so looks these up at run time, so the program has to contain and export them.
    foreach(symbol Cblacs_gridinfo Cblacs_get Cblacs2sys_handle)
      target_link_options(DLAF::SCALAPACK INTERFACE
        "LINKER:--undefined=${symbol}" "LINKER:--export-dynamic-symbol=${symbol}")
    endforeach()
  endif()

  add_library(DLAF::dlaf.prop INTERFACE IMPORTED)
  set_target_properties(DLAF::dlaf.prop PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_COMPILE_DEFINITIONS DLAF_WITH_SCALAPACK
    INTERFACE_LINK_LIBRARIES "DLAF::SCALAPACK;DLAF::LAPACK")
  foreach(language C CXX)
    if(TARGET MPI::MPI_${language})
      target_link_libraries(DLAF::dlaf.prop INTERFACE MPI::MPI_${language})
    endif()
  endforeach()

  # CP2K reads the include directory from this target itself.
  add_library(DLAF::DLAF SHARED IMPORTED)
  set_target_properties(DLAF::DLAF PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libdlaf.so"
    IMPORTED_SONAME libdlaf.so
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_LINK_LIBRARIES DLAF::dlaf.prop)
endfunction()

set(DLAF_WITH_SCALAPACK ON)

if(NOT TARGET DLAF::DLAF)
  get_filename_component(_dlaf_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  _dlaf_find_scalapack("${_dlaf_prefix}/lib/libdlaf.so")
  _dlaf_find_lapack()
  _dlaf_add_targets("${_dlaf_prefix}")
  unset(_dlaf_prefix)
endif()

if(DLAF_SCALAPACK_LIBRARY)
  set(DLAF_SCALAPACK_FOUND TRUE)
else()
  set(DLAF_SCALAPACK_FOUND FALSE)
  if(NOT DLAF_FIND_QUIETLY)
    message(STATUS "DLAF links no ScaLAPACK. Set DLAF_SCALAPACK_LIBRARY if the program needs one.")
  endif()
endif()

check_required_components(DLAF)
