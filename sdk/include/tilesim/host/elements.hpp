// What the members of a graph take and give: settings, and the names of vertices and their fields.
#pragma once

namespace poplar {

enum class VariableMappingMethod { NONE, LINEAR };
enum class CodeletFileType {
  PreprocessedAsmSource,
  AsmSource,
  CSource,
  CppSource,
  IrSource,
  Object,
  Auto
};
enum class ReplicatedStreamMode { REPLICATE, BROADCAST };
enum class SerializationFormat { Binary, JSON };
enum class TensorCloneMethod {
  PRESERVE_ORDER_AND_ALIASES,
  CREATE_NEW_ORDER,
  PRESERVE_ORDER_UNLESS_ALIASES,
  GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES
};

struct replication_factor {
  unsigned value;
  explicit replication_factor(unsigned factor) : value(factor) {}
};

struct VertexPerfEstimate {
  std::uint64_t cycles, flops;
  VertexPerfEstimate(std::uint64_t cycleCount = 0, std::uint64_t flopCount = 0)
      : cycles(cycleCount), flops(flopCount) {}
};

struct FieldRef;

struct VertexRef {
  std::uint64_t graphId = 0;
  // The position of its class among the names that the graph has been given.
  unsigned position = 0, kind = 0;

  unsigned getId() const { return position; }
  inline FieldRef operator[](StringRef field) const;
};

struct FieldRef {
  VertexRef vertex;
  std::string name;
  std::vector<std::size_t> indices;

  FieldRef operator[](std::size_t index) const {
    FieldRef item = *this;
    item.indices.push_back(index);
    return item;
  }
};

FieldRef VertexRef::operator[](StringRef field) const { return {*this, field, {}}; }

}  // namespace poplar
