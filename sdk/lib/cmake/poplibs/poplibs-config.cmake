include("${CMAKE_CURRENT_LIST_DIR}/../poplar/poplar-config.cmake")
