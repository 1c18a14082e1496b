// The graph.
#pragma once

namespace poplar {

class Graph : public tilesim::host::Handle {
  using Request = tilesim::host::Request;
  using Sizes = tilesim::host::Sizes;
  using Values = tilesim::host::Values;
  template <class T> using IfNumber = tilesim::host::IfNumber<T>;

 public:
  using TileToTensorMapping = std::vector<std::vector<Interval>>;
  using HostFunctionArgument = std::pair<Type, std::size_t>;

  struct ConnectionDesc {
    std::string field;
    const char *kind;
    std::vector<Tensor> tensors;
    Values values;

    ConnectionDesc(StringRef name, const Tensor &tensor)
        : field(name.cloneAsString()), kind("tensor"), tensors(1, tensor) {}
    ConnectionDesc(StringRef name, ArrayRef<Tensor> rows)
        : field(name.cloneAsString()), kind("rows"), tensors(rows.cloneAsVector()) {}
    template <class T, class = IfNumber<T>> ConnectionDesc(StringRef name, T value)
        : field(name.cloneAsString()), kind("values"), values(&value, 1) {}
  };

  explicit Graph(const Target &own, replication_factor replicas = replication_factor(1))
      : Handle(fresh()), target(own) {
    if (replicas.value > 1) tilesim::host::lacks("a `replication_factor` above 1");
    Request("graph.new", *this, own.machine.encoded()).call();
  }
  Graph(const Device &device, replication_factor replicas = replication_factor(1))
      : Graph(device.getTarget(), replicas) {}
  Graph(Graph &&) = default;
  Graph &operator=(Graph &&) = default;

  const Target &getTarget() const { return target; }
  unsigned getReplicationFactor() const { return 1; }
  Graph &getTopLevelGraph() { return top ? *top : *this; }

  bool addCodelets(StringRef path, CodeletFileType = CodeletFileType::Auto, StringRef flags = "",
                   StringRef = "") {
    addFiles({path}, "", flags);
    return true;
  }
  void addCodelets(std::initializer_list<StringRef> paths, StringRef flags = "") {
    addFiles(paths, "", flags);
  }
  void addCodelets(ArrayRef<std::string> paths, StringRef flags = "") {
    addFiles(std::vector<StringRef>(paths.begin(), paths.end()), "", flags);
  }
  void addCodelets(std::stringstream &source, StringRef flags = "",
                   CodeletFileType = CodeletFileType::CppSource) {
    addFiles({}, source.str(), flags);
  }
  bool hasCodelet(StringRef name) const {
    return Request("graph.hasCodelet", *this, name).call().number() != 0;
  }

  Tensor addVariable(const Type &type, Sizes shape, const DebugContext &dc = {}) {
    Tensor tensor(type, shape.cloneAsVector());
    Request("graph.addVariable", *this, tensor, nameOf(dc, "variable"), type, shape)
        .send(isOrdinary(tensor));
    return tensor;
  }
  Tensor addVariable(const Type &type, Sizes shape, VariableMappingMethod method,
                     const DebugContext &dc = {}) {
    Tensor tensor = addVariable(type, shape, dc);
    if (method == VariableMappingMethod::LINEAR) mapLinearly(tensor, {}, 0, true);
    return tensor;
  }
  Tensor clone(const Type &type, const Tensor &like, const DebugContext &dc = {},
               TensorCloneMethod = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES) {
    Tensor tensor = addVariable(type, like.shape(), dc);
    Request("graph.mapLike", *this, like, tensor).send(like.valid());
    return tensor;
  }
  Tensor clone(const Tensor &like, const DebugContext &dc = {},
               TensorCloneMethod = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES) {
    return clone(like.elementType(), like, dc);
  }

  template <class T, class = IfNumber<T>>
  Tensor addConstant(const Type &type, Sizes shape, T value, const DebugContext &dc = {}) {
    return constant(type, shape, {&value, 1}, dc);
  }
  // `U` is deduced, so that the value 0 is never taken for a pointer.
  template <class T = void, class U>
  Tensor addConstant(const Type &type, Sizes shape, const U *values, const DebugContext &dc = {}) {
    return constant(type, shape, {values, tilesim::host::product(shape)}, dc);
  }
  template <class T> Tensor addConstant(const Type &type, Sizes shape, ArrayRef<T> values,
                                        const DebugContext &dc = {}) {
    return constant(type, shape, Values::of(values), dc);
  }
  template <class T, class A> Tensor addConstant(const Type &type, Sizes shape,
                                                 const std::vector<T, A> &values,
                                                 const DebugContext &dc = {}) {
    return constant(type, shape, Values::of(values), dc);
  }
  Tensor addConstantHalf(const Type &type, Sizes shape, std::uint16_t bits,
                         const DebugContext &dc = {}) {
    return constant(type, shape, {&bits, 1, "f16"}, dc);
  }
  template <class U> Tensor addConstantHalf(const Type &type, Sizes shape, const U *bits,
                                            const DebugContext &dc = {}) {
    return constant(
        type, shape,
        {static_cast<const std::uint16_t *>(bits), tilesim::host::product(shape), "f16"}, dc);
  }
  Tensor addReplicationIndexConstant(const DebugContext &dc = {}) {
    return addConstant(UNSIGNED_INT, {}, 0u, dc);
  }

  // Each of these takes a tensor or a vertex's field.
  template <class T, class Place, class = IfNumber<T>>
  void setInitialValue(const Place &place, T value) {
    initialise(place, {&value, 1});
  }
  template <class T, class Place> void setInitialValue(const Place &place, ArrayRef<T> values) {
    initialise(place, Values::of(values));
  }
  template <class T, class Place, class A>
  void setInitialValue(const Place &place, const std::vector<T, A> &values) {
    initialise(place, Values::of(values));
  }
  template <class Place> void setInitialValueHalf(const Place &place, std::uint16_t bits) {
    initialise(place, {&bits, 1, "f16"});
  }
  template <class Place>
  void setInitialValueHalf(const Place &place, ArrayRef<std::uint16_t> bits) {
    initialise(place, {bits.data(), bits.size(), "f16"});
  }

  void setTileMapping(const Tensor &tensor, unsigned tile) {
    Request("graph.setTileMapping", *this, tensor, real(tile))
        .send(tensor.valid() && tile < target.getNumTiles());
  }
  void setTileMapping(const Tensor &tensor, const TileToTensorMapping &mapping) {
    std::size_t count = 0;
    for (const auto &parts : mapping) count += parts.size();
    Request request("graph.setTileMappings", *this, tensor, count);
    for (std::size_t tile = 0; tile < mapping.size(); ++tile) {
      for (const Interval &part : mapping[tile]) request.add(real(tile), part.begin(), part.end());
    }
    request.call();
  }
  void setTileMapping(const VertexRef &vertex, unsigned tile) {
    Request("graph.setVertexTile", *this, own(vertex), real(tile))
        .send(owns(vertex) && tile < target.getNumTiles());
  }
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool requireComplete = true) const {
    auto reply = Request("graph.getTileMapping", *this, tensor, requireComplete).call();
    reply.number();
    return readMapping(reply, target, tiles);
  }
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool *isComplete) const {
    auto reply = Request("graph.getTileMapping", *this, tensor, false).call();
    *isComplete = reply.number() != 0;
    return readMapping(reply, target, tiles);
  }
  std::vector<std::vector<Interval>> getSortedContiguousRegions(
      const Tensor &tensor, ArrayRef<Interval> intervals, bool dropsAliases = false,
      std::vector<std::size_t> *aliases = nullptr) const {
    if (aliases) tilesim::host::lacks("the list of aliases of `getSortedContiguousRegions`");
    return Request("tensor.sortedRegions", tensor, intervals, dropsAliases).call().regions();
  }
  // Puts the elements in the order of their memory, and those of the `others` in the same order.
  void reorderToSimplify(Tensor *tensor, ArrayRef<Tensor *> others, bool = true) const {
    if (tensor->numElements() == 0) return;
    auto order = getSortedContiguousRegions(*tensor, {{0, tensor->numElements()}});
    *tensor = concat(tensor->flatten().slices(order));
    for (Tensor *other : others) *other = concat(other->flatten().slices(order));
  }

  ComputeSet addComputeSet(const DebugContext &dc = {}) {
    Request("graph.addComputeSet", *this, dc.label("compute set")).post();
    ComputeSet set;
    set.graphId = tilesimId();
    set.position = shared->sets++;
    return set;
  }
  VertexRef addVertex(const ComputeSet &set, StringRef name,
                      ArrayRef<ConnectionDesc> connections = {}) {
    Request("graph.addVertex", *this, own(set), name).send(owns(set) && shared->kinds.count(name));
    VertexRef vertex;
    vertex.graphId = tilesimId();
    vertex.position = shared->vertices++;
    vertex.kind = shared->kinds.insert({name, unsigned(shared->kinds.size())}).first->second;
    for (const auto &connection : connections) attach(vertex[connection.field], connection);
    return vertex;
  }
  void connect(const FieldRef &field, const Tensor &tensor) { attach(field, {"", tensor}); }
  void connect(const FieldRef &field, ArrayRef<Tensor> rows) { attach(field, {"", rows}); }
  template <class T, class = IfNumber<T>> void connect(const FieldRef &field, T value) {
    attach(field, {"", value});
  }
  void setFieldSize(const FieldRef &field, std::size_t size) { setField(field, "size", size); }
  std::size_t getFieldSize(const FieldRef &field) const {
    if (!field.indices.empty()) tilesim::host::lacks("`getFieldSize` of one row of a field");
    return Request("graph.getFieldSize", *this, own(field.vertex), field.name).call().number();
  }
  std::size_t getNumVertices() const { return shared->vertices; }
  void setPerfEstimate(const VertexRef &vertex, std::uint64_t cycles, std::uint64_t = 0) {
    Request("graph.setPerfEstimate", *this, own(vertex), cycles).send(owns(vertex));
  }
  void setPerfEstimate(const VertexRef &vertex, const VertexPerfEstimate &estimate) {
    setPerfEstimate(vertex, estimate.cycles);
  }
  void setCycleEstimate(const VertexRef &vertex, std::uint64_t cycles) {
    setPerfEstimate(vertex, cycles);
  }

  void createHostRead(StringRef name, const Tensor &tensor, bool = false) {
    Request("graph.addHandle", *this, name, tensor, false).call();
  }
  void createHostWrite(StringRef name, const Tensor &tensor, bool = false) {
    Request("graph.addHandle", *this, name, tensor, true).call();
  }
  DataStream addHostToDeviceFIFO(StringRef name, const Type &type, std::size_t count,
                                 ReplicatedStreamMode = ReplicatedStreamMode::REPLICATE,
                                 const OptionFlags & = {}) {
    return addStream({name, type, count, DataStreamType::HostToDeviceFIFO});
  }
  DataStream addDeviceToHostFIFO(StringRef name, const Type &type, std::size_t count,
                                 const OptionFlags & = {}) {
    return addStream({name, type, count, DataStreamType::DeviceToHostFIFO});
  }
  Function addFunction(const program::Program &body) { return {body}; }
  HostFunction addHostFunction(StringRef name, ArrayRef<HostFunctionArgument> inputs,
                               ArrayRef<HostFunctionArgument> outputs) {
    Request("graph.addHostFunction", *this, name).call();
    return {name, inputs.cloneAsVector(), outputs.cloneAsVector()};
  }

  RemoteBuffer addRemoteBuffer(StringRef name, const Type &type, std::size_t count,
                               std::size_t repeats = 1, bool = false, bool = false) {
    RemoteBuffer buffer;
    buffer.row = addStream({name, type, count, DataStreamType::HostToDeviceFIFO}, repeats);
    buffer.repeats = repeats;
    setTileMapping(buffer.firstRow = addConstant(UNSIGNED_INT, {}, 0u, name), 0);
    return buffer;
  }

  Graph createVirtualGraph(const std::vector<unsigned> &chosen) { return {*this, chosen}; }
  Graph createVirtualGraph(unsigned begin, unsigned end) {
    std::vector<unsigned> chosen;
    // One tile too many is enough for it to be refused.
    for (unsigned tile = begin; tile < end && chosen.size() <= target.getNumTiles(); ++tile)
      chosen.push_back(tile);
    return {*this, chosen};
  }
  Graph createVirtualGraph(unsigned tilesPerIPU) {
    std::vector<unsigned> chosen;
    if (tilesPerIPU > target.getTilesPerIPU())
      throw invalid_tile_mapping("the graph has fewer tiles on an IPU");
    for (unsigned tile = 0; tile < target.getNumTiles(); ++tile) {
      if (tile % target.getTilesPerIPU() < tilesPerIPU) chosen.push_back(tile);
    }
    Graph fewer(*this, chosen);
    fewer.target.machine.ipus = target.getNumIPUs();
    fewer.target.machine.tilesPerIPU = tilesPerIPU;
    return fewer;
  }

  unsigned convertTileToTopLevelGraphTile(unsigned tile) const { return unsigned(real(tile)); }

  void serialize(std::ostream &out, SerializationFormat) const { tilesim::host::forViewers(out); }
  void serialize(std::ostream &out, ArrayRef<program::Program>, SerializationFormat) const {
    tilesim::host::forViewers(out);
  }
  void outputComputeGraph(std::ostream &out, ArrayRef<program::Program> = {}) const {
    tilesim::host::forViewers(out);
  }
  void outputVertexGraph(std::ostream &out, ArrayRef<program::Program> = {}) const {
    tilesim::host::forViewers(out);
  }

  // The rest of these members are for tilesim's own headers.
  const std::vector<unsigned> &windowTiles() const { return tiles; }
  // `sizes` is the least on a tile and the grain, or neither.
  static TileToTensorMapping linearMapping(const Target &over, const Type &type, std::size_t count,
                                           Sizes sizes, unsigned offset, bool ascending) {
    auto reply =
        Request("linearMapping", type, count, over.getNumTiles(), sizes, offset, !ascending).call();
    return readMapping(reply, over, {});
  }
  void mapLinearly(const Tensor &tensor, Sizes sizes, unsigned offset, bool ascending) {
    if (top) {
      setTileMapping(tensor, linearMapping(target, tensor.elementType(), tensor.numElements(),
                                           sizes, offset, ascending));
    } else {
      Request("graph.mapLinearly", *this, tensor, sizes, offset, !ascending)
          .send(tensor.valid() && sizes.empty());
    }
  }
  // Makes a library function's steps part of what executing the set does.
  void addToSet(const ComputeSet &set, const program::Program &steps) {
    Request("graph.addToSet", *this, own(set), steps).send(owns(set));
  }

 private:
  Target target;
  // A virtual graph is a window on some `tiles` of the `top` graph.
  std::shared_ptr<Graph> top;
  std::vector<unsigned> tiles;
  struct Shared {
    unsigned sets = 0, vertices = 0;
    // The vertex classes, and the ways of setting their fields, that tilesim has accepted before.
    // Each further type of container would slow the compiling of every program.
    std::map<std::string, unsigned> kinds, accepted;
  };
  std::shared_ptr<Shared> shared = std::make_shared<Shared>();

  Graph(const Graph &) = default;
  Graph(const Graph &parent, const std::vector<unsigned> &chosen) : Graph(parent) {
    if (!top) top.reset(new Graph(parent));
    tiles.clear();
    for (unsigned tile : chosen) {
      if (tile >= parent.target.getNumTiles()) noSuchTile(tile);
      tiles.push_back(unsigned(parent.real(tile)));
    }
    unsigned count = unsigned(tiles.size()), each = target.getTilesPerIPU();
    bool areWholeIPUs = count % each == 0;
    target.machine.ipus = areWholeIPUs ? count / each : 1;
    target.machine.tilesPerIPU = areWholeIPUs ? each : count;
  }

  [[noreturn]] static void noSuchTile(std::size_t tile) {
    throw invalid_tile_mapping("tile " + std::to_string(tile) + " is not one of this graph's");
  }
  std::size_t real(std::size_t tile) const {
    if (top && tile >= tiles.size()) noSuchTile(tile);
    return top ? tiles[tile] : tile;
  }
  // The reply has real tiles, of which a `window` may show some.
  static TileToTensorMapping readMapping(tilesim::host::Reply &reply, const Target &over,
                                         const std::vector<unsigned> &window) {
    std::map<std::size_t, std::size_t> inWindow;
    for (std::size_t tile = 0; tile < window.size(); ++tile) inWindow[window[tile]] = tile;
    TileToTensorMapping mapping(over.getNumTiles());
    for (auto left = reply.number(); left > 0; --left) {
      std::size_t tile = reply.number(), begin = reply.number();
      if (!inWindow.empty() && !inWindow.count(tile)) noSuchTile(tile);
      mapping.at(inWindow.empty() ? tile : inWindow[tile]).emplace_back(begin, reply.number());
    }
    return mapping;
  }

  template <class Ref> bool owns(const Ref &ref) const { return ref.graphId == tilesimId(); }
  template <class Ref> std::uint64_t own(const Ref &ref) const {
    return owns(ref) ? ref.position : ~0ull;
  }
  static bool isOrdinary(const Tensor &tensor) {
    return *tensor.elementType().facts.name && tensor.elementType() != QUARTER &&
           tensor.numElements() < 1u << 30;
  }
  static std::string nameOf(const DebugContext &dc, const char *kind) {
    return dc.getPathName().empty() ? dc.label(kind) : dc.getPathName();
  }

  void addFiles(ArrayRef<StringRef> paths, StringRef source, StringRef flags) {
    std::unique_ptr<char, void (*)(void *)> folder(getcwd(nullptr, 0), std::free);
    Request("graph.addCodelets", *this, folder ? folder.get() : ".", paths, source, flags).call();
  }
  Tensor constant(const Type &type, Sizes shape, const Values &values, const DebugContext &dc) {
    Tensor tensor(type, shape.cloneAsVector());
    Request("graph.addConstant", *this, tensor, nameOf(dc, "constant"), type, shape, values)
        .send(isOrdinary(tensor) && (values.count == 1 || values.count == tensor.numElements()));
    return tensor;
  }
  void initialise(const Tensor &tensor, const Values &values) {
    Request("graph.setInitialValue", *this, tensor, values)
        .send(tensor.valid() && values.count == tensor.numElements());
  }
  void initialise(const FieldRef &field, const Values &values) {
    setField(field, "values", values);
  }
  void attach(const FieldRef &field, const ConnectionDesc &to) {
    std::string types;
    for (const Tensor &tensor : to.tensors) {
      if (types != tensor.elementType().facts.dtype || !tensor.valid())
        types += tensor.elementType().facts.dtype;
    }
    if (to.values.count) setField(field, to.kind, to.values);
    else if (StringRef(to.kind) == "rows") setField(field, to.kind, to.tensors, types);
    else setField(field, to.kind, to.tensors[0], types);
  }
  template <class Value> void setField(const FieldRef &field, const char *kind, const Value &value,
                                       const std::string &types = "") {
    std::string way = std::to_string(field.vertex.kind) + ' ' + field.name + ' ' + kind + types;
    way.append(field.indices.size(), '[');
    Request("graph.setField", *this, own(field.vertex), field.name, field.indices, kind, value)
        .send(owns(field.vertex) && shared->accepted.count(way));
    shared->accepted[way];
  }
  DataStream addStream(const DataStream &stream, std::size_t rows = 0) {
    Request("graph.addStream", *this, stream, stream.handle(), stream.elementType(),
            stream.numElements(), stream.type() == DataStreamType::DeviceToHostFIFO, rows)
        .call();
    return stream;
  }
};

}  // namespace poplar
