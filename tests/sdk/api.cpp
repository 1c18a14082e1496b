// Checks the host API from inside. The argument names the part to run.
#include "bench.hpp"
#include "libraries.hpp"

void views(Bench &b) {
  Tensor m = b.ints({0, 1, 2, 3, 4, 5}).reshape({2, 3});
  CHECK(b.is(m[1], {3}, {3, 4, 5}) && b.is(m.index({1, 2}), {}, {5}));
  CHECK(b.is(m.slice({1, 3}, 1), {2, 2}, {1, 2, 4, 5}) &&
        b.is(m.slice({1, 1}, {2, 3}), {1, 2}, {4, 5}));
  CHECK(b.is(m.transpose(), {3, 2}, {0, 3, 1, 4, 2, 5}));
  CHECK(b.is(m.reverse(1), {2, 3}, {2, 1, 0, 5, 4, 3}) &&
        b.is(m.subSample(2, 1), {2, 2}, {0, 2, 3, 5}));
  CHECK(b.is(m.slice(0, 2, 1).broadcast(2, 1), {2, 4}, {0, 1, 0, 1, 3, 4, 3, 4}));
  CHECK(b.is(m[0].upsample(2, 0, UpsampleMethod::REPEAT), {6}, {0, 0, 1, 1, 2, 2}));
  CHECK(b.is(append(m, m[0]), {3, 3}, {0, 1, 2, 3, 4, 5, 0, 1, 2}));
  std::vector<std::vector<Interval>> lists = {{{4, 6}, {0, 1}}};
  CHECK(b.is(m.flatten().slices(lists).at(0), {3}, {4, 5, 0}));
  Tensor wide = m.expand({0, 1, 2, 2});
  CHECK(wide.shape() == Shape{1, 2, 1, 3, 1, 1} && wide.squeeze({0, 2, 4, 5}) == m);
  CHECK(wide.dimRoll(3).shape() == Shape{3, 1, 2, 1, 1, 1} &&
        wide.flatten(1, 4).shape() == Shape{1, 6, 1, 1});
  CHECK(wide.dimShufflePartial({1, 3}, {5, 0}).shape() == Shape{3, 1, 1, 1, 1, 2});
  CHECK(m.flatten().reshapePartial(0, 1, {3, 2}).shapeToString() == "{3,2}" && m != m.reverse(0));
  CHECK(m.isContiguous() && !m.transpose().isContiguous() && m.isParallelWriteable());
  CHECK(concat(m, m).containsAliases() &&
        b.graph.addConstant<float>(FLOAT, {}, 0).containsConstant());
  THROWS(index_error, "2 is outside dimension 0", m[2]);
  THROWS(index_error, "slice 1:4", m.slice(1, 4, 1));
  THROWS(index_error, "cannot become [4]", m.reshape({4}));
  THROWS(index_error, "is not 1", m.squeeze({0}));
  THROWS(type_error, "i32 with f32", concat(m[0], b.graph.addVariable(FLOAT, {3})));
  THROWS(poplar_error, "empty", Tensor().flatten());

  Tensor one = b.floats({1}), bits = one.reinterpret(INT);
  CHECK(b.is(concat(bits, m[0]), {4}, {0x3f800000, 0, 1, 2}));
  CHECK(b.gives(Copy(b.ints({0x40400000}), bits), one, {3}));
  THROWS(type_error, "differ in size", one.reinterpret(HALF));

  // Chains that grow at either end, and one that is cut each time.
  Tensor flat = m.flatten(), chain = flat.slice(0, 0), rotated = flat;
  Ints expected;
  for (int i = 0; i < 2000; ++i) {
    Tensor next = flat.slice(5 - i % 6, 6 - i % 6);
    chain = i % 3 ? concat(chain, next) : concat(next, chain);
    expected.insert(i % 3 ? expected.end() : expected.begin(), 5 - i % 6);
    if (i < 200) rotated = concat(rotated.slice(1, 6), rotated.slice(0, 1));
  }
  CHECK(b.is(chain, {2000}, expected) && b.is(rotated, {6}, {2, 3, 4, 5, 0, 1}));
}

void mappings(Bench &b) {
  const Target &target = b.graph.getTarget();
  CHECK(target.getNumTiles() == 4 && target.getNumIPUs() == 2 && target.getVectorWidth(HALF) == 4);
  CHECK(DeviceManager().getDevices(TargetType::IPU, 3).empty() &&
        IPUModel("ipu1").tilesPerIPU == 1216);
  Tensor x = b.graph.addVariable(FLOAT, {100}, "x");
  bool isComplete = true;
  b.graph.setTileMapping(x.slice(0, 10), 3);
  CHECK(b.graph.getTileMapping(x, &isComplete)[3].size() == 1 && !isComplete);
  THROWS(invalid_tile_mapping, "`x[10]` is on no tile", b.graph.getTileMapping(x));
  THROWS(invalid_tile_mapping, "`x[10]` is on no tile", b.loaded({PrintTensor(x)}));
  THROWS(invalid_tile_mapping, "tile 4", b.graph.setTileMapping(x, 4));
  poputil::mapTensorLinearly(b.graph, x);
  CHECK(b.graph.getTileMapping(x) == Mapping{{{0, 32}}, {{32, 66}}, {{66, 100}}, {}});
  b.graph.setTileMapping(x.reverse(0), Mapping{{}, {}, {}, {{0, 2}}});
  CHECK(b.graph.getTileMapping(b.graph.clone(HALF, x.slice(96, 100))) ==
        Mapping{{}, {}, {{0, 2}}, {{2, 4}}});

  // Two that fit one at a time give a warning, and two that one step needs are refused.
  Tensor big[2];
  for (Tensor &one : big)
    b.graph.setTileMapping(one = b.graph.addVariable(INT, {100000}, "big"), 1);
  Tensor one = b.ints({1});
  b.loaded({Copy(one, big[0][0]), Copy(one, big[1][0])});
  THROWS(graph_memory_allocation_error, "`big`", b.loaded({Copy(big[0], big[1])}));
}

// A CPU device has no limit on its memory, and a model has the one that it is given.
void memory(Bench &b) {
  b.graph = Graph(b.device = Device::createCPUDevice());
  b.addCodelets();
  Tensor large = b.ints(Ints(1000000, 7));
  CHECK(b.after(b.poke(large, 0, 999999), large[0]) == Ints{7});
  IPUModel model;
  model.tilesPerIPU = 1;
  model.memoryBytesPerTile = 100000;
  b.graph = Graph(b.device = model.createDevice());
  THROWS(graph_memory_allocation_error, "100000", b.loaded({PrintTensor(b.ints(Ints(30000)))}));
}

void functions(Bench &b) {
  Tensor x = b.ints({1, 2, 3}), half = b.floats({0.5}), sum = b.unwritten(1, "sum");
  HostFunction scale =
      b.graph.addHostFunction("scale", {{INT, 3}, {FLOAT, 1}}, {{INT, 1}, {INT, 3}});
  b.graph.addHostFunction("unused", {}, {});
  THROWS(control_program_error, "`scale`", Call(scale, {x, x}, {sum, x}));
  b.graph.createHostRead("all", concat(sum, x));
  std::stringstream file;
  compileGraph(b.graph, {Repeat(2, Call(scale, {x, half}, {sum, x}))}).serialize(file);
  Engine engine(Executable::deserialize(file));
  THROWS(stream_connection_error, "`scale` is not connected", engine.loadAndRun(b.device));
  auto function = [](ArrayRef<const void *> in, ArrayRef<void *> out) {
    auto *values = static_cast<const int *>(in[0]);
    *static_cast<int *>(out[0]) = values[0] + values[1] + values[2];
    for (int i = 0; i < 3; ++i)
      static_cast<int *>(out[1])[i] = int(float(values[i]) / *static_cast<const float *>(in[1]));
  };
  THROWS(stream_connection_error, "no host function `scald`",
         engine.connectHostFunction("scald", 0, function));
  engine.connectHostFunction("unused", 0, function);
  engine.connectHostFunction("scale", 0, function);
  Ints all(4);
  engine.run(), engine.readTensor("all", all.data());
  CHECK(all == Ints{12, 4, 8, 12});
}

void programs(Bench &b) {
  b.addCodelets();
  Tensor n = b.ints({0}), out = b.ints({0, 0, 0}),
         c = b.graph.addConstant<double>(INT, {3}, {7.9, -8.9, 9.0});
  b.graph.setTileMapping(c, 2);
  ComputeSet count = b.graph.addComputeSet();
  Execute step(count);
  VertexRef counter = b.graph.addVertex(count, "Count", {{"out", n[0]}});
  b.graph.setInitialValue(counter["count"], -5);
  THROWS(invalid_tile_mapping, "`Count`, is on no tile", b.loaded({step}));
  b.graph.setTileMapping(counter, 3);
  b.graph.setPerfEstimate(counter, 77);
  std::ostringstream summary;
  b.loaded({step}).printProfileSummary(summary);
  CHECK(summary.str().find("77 cycles") != std::string::npos);
  Sequence three(step, step), two = three;
  three.add(Call(b.graph.addFunction(step)));
  CHECK(b.after(two, n) == Ints{-3} && b.after(Repeat(2, three), n) == Ints{1});
  CHECK(b.after(RepeatWhileTrue(step, n[0], Copy(n, out[0])), out) == Ints{-1, 0, 0});
  CHECK(b.after(RepeatWhileFalse(Sequence(), n[0], step), n) == Ints{-4});
  CHECK(b.after(If(n[0], step, Copy(c, out)), out) == Ints{7, -8, 9});
  Switch choice(n[0], {{-4, Copy(c[0], out[0])}}, Copy(c[2], out[2]));
  choice.add(-3, Copy(c[1], out[1]));
  CHECK(b.after(Sequence{step, choice, step, choice}, out) == Ints{7, -8, 0});
  CHECK(b.after(choice, out) == Ints{0, 0, 9} && b.after(Switch(n[0]), out) == Ints{0, 0, 0});
  Sequence nested;
  for (int i = 0; i < 20000; ++i) nested = Sequence{nested, i < 9 ? step : Program()};
  CHECK(b.after(nested, n) == Ints{4});

  // An engine keeps its state until it is loaded again, and does not see its graph change.
  b.graph.createHostRead("n", n);
  Engine engine = b.loaded({Sequence(), step});
  b.graph.setInitialValue(n, 50);
  int value = 0;
  engine.run(1), engine.run(1), engine.readTensor("n", &value);
  CHECK(value == -3);
  engine.load(b.device), engine.readTensor("n", &value);
  CHECK(value == 0);
  engine.run(1), engine.readTensor("n", &value);
  CHECK(value == -4);
  THROWS(index_error, "no program 2", engine.run(2));
  THROWS(stream_connection_error, "takes 4 bytes", engine.readTensor("n", &value, &value));
  THROWS(invalid_option, "`fast`",
         Engine(b.graph, step, {{"debug.instrument", "true"}, {"fast", "1"}}));
  THROWS(control_program_error, "cannot copy 3 elements to 1", b.loaded({Repeat(2, Copy(c, n))}));

  ComputeSet sum = b.graph.addComputeSet("sum");
  VertexRef v = b.graph.addVertex(sum, poputil::templateVertex("Sum", INT, true), {{"start", 100}});
  b.graph.setTileMapping(v, 0);
  b.graph.setInitialValue(v["weights"], std::vector<float>{1, 10});
  b.graph.setFieldSize(v["rows"], 2);
  b.graph.connect(v["rows"][0], c);
  b.graph.connect(v["rows"][1], c.slice(0, 1));
  THROWS(graph_connection_error, "`out` of `Sum<int,true>` is not connected",
         b.loaded({Execute(sum)}));
  b.graph.connect(v["out"], out[1]);
  CHECK(b.after(Execute(sum), out) == Ints{0, 356, 0} && b.graph.hasCodelet("Count"));
  THROWS(unknown_field, "`rows`", b.graph.connect(v["row"], c));
  THROWS(type_error, "f32", b.graph.connect(v["out"], b.graph.addVariable(FLOAT, {})));
  THROWS(unknown_vertex_type, "`Count`", b.graph.addVertex(sum, "Cuont"));
  b.graph.setTileMapping(b.graph.addVertex(sum, "Count", {{"out", out[1]}}), 1);
  THROWS(graph_connection_error, "error[overlap]", b.loaded({Execute(sum)}));
  THROWS(graph_object_load_error, "the vendor's", std::ofstream("v.gp") << "GP",
         b.graph.addCodelets("v.gp"));
  std::ofstream("wrong.cpp") << "int x = ;";
  THROWS(graph_program_compilation_error, "wrong.cpp:1", b.graph.addCodelets("wrong.cpp"));
  std::ofstream("lacking.cpp") << "#include <gone.h>";
  THROWS(graph_program_compilation_error, "gone.h", b.graph.addCodelets("lacking.cpp"));
  THROWS(application_runtime_error, "no case",
         b.after(Switch::switchWithBoundsChecking(n[0], {{1, step}}), n));
  CHECK(b.graph.getFieldSize(v["rows"]) == 2 && b.graph.getFieldSize(v["weights"]) == 2);
  THROWS(application_runtime_error, "stop", b.after(AbortOnCondition(n[0], "stop"), n));
}

struct Noted : StreamCallback {
  std::string &calls;
  explicit Noted(std::string &log) : calls(log) {}
  Result prefetch(void *) override { return calls += 'p', Result::NotAvailable; }
  void fetch(void *item) override {
    calls += 'f', std::fill_n(static_cast<int *>(item), 2, int(calls.size()));
  }
  void complete() override { calls += 'c'; }
};

void streams(Bench &b) {
  Tensor x = b.unwritten(2, "x");
  DataStream in = b.graph.addHostToDeviceFIFO("in", INT, 2),
             out = b.graph.addDeviceToHostFIFO("out", INT, 2);
  b.graph.createHostWrite("x", x);
  Engine engine =
      b.loaded({Repeat(2, Sequence{Copy(in, x), Copy(x.reverse(0), out)}), Copy(x, out)});
  THROWS(stream_connection_error, "`in` is not connected", engine.run());
  Ints ring = {1, 2, 3, 4, 5, 6}, got(8);
  THROWS(stream_connection_error, "whole items", engine.connectStream(in, &ring[0], &ring[3]));
  THROWS(stream_connection_error, "no stream `on`", engine.connectStream("on", &ring[0]));
  engine.connectStream(in, ring.data(), ring.data() + 6);
  engine.connectStream("out", got.data(), got.data() + 8);
  engine.run(), engine.run();
  CHECK(got == Ints{2, 1, 4, 3, 6, 5, 2, 1});
  engine.writeTensor("x", &ring[2], &ring[4]), engine.run(1);
  CHECK(got[0] == 3 && got[1] == 4);

  std::string calls;
  engine.connectStreamToCallback("in", std::unique_ptr<Noted>(new Noted(calls)));
  engine.connectStreamToCallback("out", [&](void *item) {
    // A callback may call tilesim.
    got[0] = x.isContiguous() * *static_cast<int *>(item);
  });
  engine.run();
  CHECK(calls == "fcpfc" && got[0] == 4);
  engine.connectStreamToCallback(out, 0, [](void *) { throw parse_error("the program's own"); });
  THROWS(parse_error, "own", engine.run());
  THROWS(control_program_error, "goes to the host", b.loaded({Copy(out, x)}));

  float values[] = {1.5f, 1e6f};
  std::uint16_t halves[2];
  copyFloatToDeviceHalf(b.graph.getTarget(), values, halves, 2);
  CHECK(halves[0] == 0x3e00 && halves[1] == 0x7bff);
  CHECK(engine.listStreams() == std::vector<std::string>{"in+", "out-"});

  // The header's own conversions agree with tilesim's, on every half and on what lies between.
  std::vector<std::uint16_t> all(0x7c00), rounded(all.size());
  std::iota(all.begin(), all.end(), 0);
  Floats exact(all.size()), between = exact;
  copyDeviceHalfToFloat(b.graph.getTarget(), all.data(), exact.data(), all.size());
  for (unsigned i : all) between[i] = -(exact[i] + (i < 0x7bff ? exact[i + 1] : 1e6f)) / 2;
  copyFloatToDeviceHalf(b.graph.getTarget(), between.data(), rounded.data(), all.size());
  for (std::uint16_t i : all) {
    using namespace popfloat::experimental;
    CHECK(halfToSingle(i) == exact[i] && singleToHalf(exact[i]) == i &&
          singleToHalf(between[i]) == rounded[i]);
  }
}

void printing(Bench &b) {
  Tensor m = b.graph.addConstant<float>(FLOAT, {2, 2}, {2, 6.5, -1, 19.75});
  b.graph.setTileMapping(m, 0);
  Ints many(1001);
  std::iota(many.begin(), many.end(), 0);
  Tensor list = b.ints(many);
  PrintTensorFmt narrow(0, 3, 12, 3, PrintTensorFmt::FloatFormat::Scientific, ',', '{', '}');
  b.loaded({Sequence{PrintTensor("m", m), PrintTensor("list", list), PrintTensor(list[7]),
                     PrintTensor(m[1], narrow)}})
      .run();
}

// A half that overflows is NaN under `nanoo`, and otherwise the largest.
void modes(Bench &b) {
  Sequence cast, set;
  Tensor half = popops::cast(b.graph, b.ints({100000}), HALF, cast);
  b.graph.createHostRead("half", half);
  setFloatingPointBehaviour(b.graph, set, {false, false, false, false, true});
  auto isNan = [&](const Program &program, const OptionFlags &options) {
    Engine engine(b.graph, program, options);
    std::uint16_t bits = 0;
    engine.loadAndRun(b.device), engine.readTensor("half", &bits);
    return bits != 0x7bff;
  };
  CHECK(!isNan(cast, {}) && isNan(Sequence{set, cast}, {}));
  CHECK(isNan(cast, {{"debug.nanOverflowMode", "true"}}));
}

void assembly(Bench &b) {
  std::stringstream source(R"(
    #include <poplar/Vertex.hpp>
    struct Either : poplar::Vertex {
      poplar::Output<int> out;
      void compute() {
        *out = 3;
    #ifdef __IPU__
        asm volatile("no such instruction");
    #endif
      }
    };)");
  b.graph.addCodelets(source);
  Tensor out = b.unwritten(1, "out");
  ComputeSet set = b.graph.addComputeSet();
  b.graph.setTileMapping(b.graph.addVertex(set, "Either", {{"out", out}}), 0);
  CHECK(b.after(Execute(set), out) == Ints{3});
}

void windows(Bench &b) {
  Graph second = b.graph.createVirtualGraph(2, 4),
        last = second.createVirtualGraph(std::vector<unsigned>{1});
  Tensor x = second.addVariable(INT, {64}, VariableMappingMethod::LINEAR);
  CHECK(b.graph.getTileMapping(x) == Mapping{{}, {}, {{0, 32}}, {{32, 64}}});
  THROWS(invalid_tile_mapping, "tile 2", last.getTileMapping(x));
  last.setTileMapping(x, 0);
  CHECK(second.getTileMapping(x) == Mapping{{}, {{0, 64}}} &&
        last.getTopLevelGraph().getTarget().getNumTiles() == 4);
  THROWS(invalid_tile_mapping, "tile 1", last.setTileMapping(x, 1));
}

void remote(Bench &b) {
  RemoteBuffer far = b.graph.addRemoteBuffer("far", INT, 2, 1000000000);
  Tensor x = b.ints({1, 2, 3, 4}), rows = b.ints({999999999, 0, 5, -1});
  b.graph.createHostRead("x", x);
  Engine engine =
      b.loaded({Sequence{Copy(x, far, rows.slice(0, 2)), Copy(far, x, rows.slice(1, 3))},
                Copy(far, x.slice(0, 2), rows[3])});
  Ints values = {8, 9, 0, 0};
  engine.copyToRemoteBuffer(values.data(), "far", 5);
  engine.run(), engine.readTensor("x", values.data());
  CHECK(values == Ints{3, 4, 8, 9});
  engine.copyFromRemoteBuffer("far", values.data(), 999999999);
  CHECK(values == Ints{1, 2, 8, 9});
  THROWS(application_runtime_error, "no row -1", engine.run(1));
}

void cycles(Bench &b) {
  Sequence once{Copy(b.ints({1}), b.ints({2}))}, often{Repeat(10, once)};
  Tensor few = cycleCount(b.graph, once, 0), many = cycleCount(b.graph, often, 0);
  Ints counts = b.after(Sequence{often, once}, concat(few, many));
  CHECK(counts[0] > 90 && counts[1] == 0 && counts[2] - 90 == 10 * (counts[0] - 90));

  // A worker issues once in six cycles.
  b.addCodelets();
  auto estimated = [&](unsigned instructions) {
    ComputeSet set = b.graph.addComputeSet();
    VertexRef vertex = b.graph.addVertex(set, "Count", {{"out", b.ints({0})}});
    b.graph.setTileMapping(vertex, 0);
    b.graph.setInitialValue(vertex["count"], 0);
    b.graph.setPerfEstimate(vertex, instructions);
    Sequence steps{Execute(set)};
    Tensor count = cycleCount(b.graph, steps, 0, "with no `SyncType`");
    return std::make_pair(count, steps);
  };
  auto quick = estimated(10), slow = estimated(1010);
  counts = b.after(Sequence{quick.second, slow.second}, concat(quick.first, slow.first));
  CHECK(counts[2] - counts[0] == 6000);
}

void store(Bench &b) {
  b.addCodelets();
  Tensor x = b.ints({1, 2, 3, 4}), out = b.unwritten(1, "out");
  ComputeSet set = b.graph.addComputeSet("sum");
  VertexRef v =
      b.graph.addVertex(set, "Sum<int,true>",
                        {{"rows", {x.subSample(2, 0), x.reverse(0)}}, {"start", 5}, {"out", out}});
  b.graph.setInitialValue<int>(v["weights"], {1, 100});
  b.graph.setTileMapping(v, 2);
  Sequence steps{Copy(b.graph.addHostToDeviceFIFO("in", INT, 1), x[0]), Repeat(2, Execute(set))};
  std::vector<ComputeSet> sets;
  Tensor total =
      popops::reduce(b.graph, out.reinterpret(UNSIGNED_INT), {0}, popops::Operation::ADD, sets);
  steps.add(Execute(sets.at(0)));
  popops::negWithOutput(b.graph, total.reinterpret(INT), out, steps);
  Executable executable =
      compileGraph(b.graph, {Switch(x[1], {{2, steps}}), PrintTensor("out", out)});
  b.graph = Graph(b.device);
  std::ofstream file("stored", std::ios::binary);
  executable.serialize(file);
}

void restore(Bench &b) {
  THROWS(poplar_error, "not tilesim's executable", Executable::deserialize(std::stringstream()));
  Engine engine(Executable::deserialize(std::ifstream("stored", std::ios::binary)));
  int first = 7;
  engine.connectStream("in", &first);
  engine.loadAndRun(b.device), engine.run(1);
}

// Only a vertex's use of unwritten data is an error, and only the store stops the run.
void faults(Bench &b) {
  b.addCodelets();
  Tensor fresh = b.unwritten(2, "fresh"), copy = b.unwritten(2, "copy");
  CHECK(b.after(Copy(fresh, copy), copy) == Ints{0, 0});
  Tensor known = b.ints({1}, "known");
  b.loaded({Sequence{WriteUndef(known), If(known, Program(), Program())}}).run();
  b.loaded({Sequence{Copy(fresh, copy), b.poke(copy, 0, 1)}}).run();
  THROWS(application_runtime_error, "error[out-of-bounds]",
         b.loaded({b.poke(b.ints({1, 2}), 2, 0)}).run());
}

int main(int, char **arguments) {
  std::map<std::string, void (*)(Bench &)> parts = {
      {"views", views},           {"mappings", mappings},       {"programs", programs},
      {"streams", streams},       {"printing", printing},       {"faults", faults},
      {"modes", modes},           {"assembly", assembly},       {"windows", windows},
      {"remote", remote},         {"cycles", cycles},           {"memory", memory},
      {"functions", functions},   {"elementwise", elementwise}, {"expressions", expressions},
      {"reductions", reductions}, {"products", products},       {"slices", slices},
      {"loops", loops},           {"activations", activations}, {"generators", generators},
      {"utilities", utilities},   {"refusals", refusals},       {"store", store},
      {"restore", restore}};
  Bench bench;
  parts.at(arguments[1])(bench);
  std::cout << "done\n";
}
