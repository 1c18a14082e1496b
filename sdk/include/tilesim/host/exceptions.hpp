// Poplar's exceptions, and throwing one by its name.
#pragma once

#define TILESIM_EXCEPTIONS(X)                          \
  X(graph_program_compilation_error, poplar_error)     \
  X(graph_object_load_error, poplar_error)             \
  X(unknown_vertex_type, poplar_error)                 \
  X(unknown_field, poplar_error)                       \
  X(type_error, poplar_error)                          \
  X(index_error, poplar_error)                         \
  X(invalid_tile_mapping, poplar_error)                \
  X(graph_connection_error, poplar_error)              \
  X(graph_memory_allocation_error, poplar_error)       \
  X(control_program_error, poplar_error)               \
  X(stream_connection_error, poplar_error)             \
  X(invalid_option, poplar_error)                      \
  X(parse_error, poplar_error)                         \
  X(file_load_error, poplar_error)                     \
  X(link_error, poplar_error)                          \
  X(graph_object_creation_error, poplar_error)         \
  X(graph_replication_error, poplar_error)             \
  X(invalid_machine_model, poplar_error)               \
  X(memory_elem_constraints_error, poplar_error)       \
  X(missing_perf_estimate, poplar_error)               \
  X(no_size_specified, poplar_error)                   \
  X(overflow_error, poplar_error)                      \
  X(profiling_disabled, poplar_error)                  \
  X(stream_memory_allocation_error, poplar_error)      \
  X(tensor_creation_error, poplar_error)               \
  X(tensor_io_state_error, poplar_error)               \
  X(runtime_error, poplar_error)                       \
  X(application_runtime_error, runtime_error)          \
  X(system_runtime_error, runtime_error)               \
  X(recoverable_runtime_error, system_runtime_error)   \
  X(unrecoverable_runtime_error, system_runtime_error) \
  X(unknown_runtime_error, system_runtime_error)

namespace poplar {

struct poplar_error : std::runtime_error {
  std::string type = "poplar_error";
  explicit poplar_error(const std::string &message) : std::runtime_error(message) {}
};

#define TILESIM_DECLARE(name, base)                                                     \
  struct name : poplar::base {                                                          \
    explicit name(const std::string &message) : poplar::base(message) { type = #name; } \
  };
TILESIM_EXCEPTIONS(TILESIM_DECLARE)
#undef TILESIM_DECLARE

}  // namespace poplar

namespace poputil {

struct poplibs_error : std::runtime_error {
  std::string type = "poplibs_error";
  explicit poplibs_error(const std::string &message) : std::runtime_error(message) {}
};

}  // namespace poputil

namespace tilesim {
namespace host {

[[noreturn]] inline void throwNamed(const std::string &type, const std::string &message) {
#define TILESIM_THROW(name, base) \
  if (type == #name) throw poplar::name(message);
  TILESIM_EXCEPTIONS(TILESIM_THROW)
#undef TILESIM_THROW
  throw poplar::poplar_error(message);
}

// For a function that is declared, so that programs which never call it build.
[[noreturn]] inline void lacks(const std::string &what) {
  throw poplar::poplar_error("tilesim lacks " + what);
}

}  // namespace host
}  // namespace tilesim

#undef TILESIM_EXCEPTIONS
