# Builds often link the libraries after finding only this package, so it defines them all.
get_filename_component(_tilesim_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(_tilesim_name poplar poputil popops poplin poprand popnn popfloat popsparse pvti pva gcl gcl_ct)
  if(NOT TARGET ${_tilesim_name})
    add_library(${_tilesim_name} UNKNOWN IMPORTED)
    set_target_properties(${_tilesim_name} PROPERTIES
      IMPORTED_LOCATION "${_tilesim_root}/lib/lib${_tilesim_name}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${_tilesim_root}/include")
  endif()
endforeach()
if(NOT TARGET popc_bin)
  add_executable(popc_bin IMPORTED)
  set_target_properties(popc_bin PROPERTIES IMPORTED_LOCATION "${_tilesim_root}/bin/popc")
endif()
unset(_tilesim_root)
