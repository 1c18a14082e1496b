// The parts of `api.cpp` that check popops, poplin, poprand, popnn and poputil.
#pragma once

#include <popops/ElementWise.hpp>

#include "bench.hpp"

void elementwise(Bench &b) {
  using namespace popops;
  Graph &g = b.graph;
  Sequence s;
  Tensor m = b.ints({1, -2, 3, 4, 5, -6}).reshape({2, 3});
  Tensor sum = add(g, m, m[0], s, "sum"), big = gt(g, sum, 2, s);
  CHECK(b.after(s, sum) == Ints{2, -4, 6, 5, 3, -3} && big.elementType() == BOOL);
  Tensor chosen = select(g, m, sub(g, 0, m, s), big, s);
  CHECK(b.after(s, chosen) == Ints{-1, 2, 3, 4, 5, 6});
  THROWS(poplibs_error, "`wrong` (popops::mul at libraries.hpp",
         mul(g, m, m[0].slice(0, 2), s, "wrong"));
  THROWS(poplibs_error, "the result is bool", ltInPlace(g, m, 1, s));
  THROWS(poplibs_error, "is a constant", negInPlace(g, g.addConstant(INT, {}, 1), s));

  // Each function is held to the host's own, so that none stands for another's op.
  Floats p = {0.25, 0.625}, q = {-2.5, 0.75}, either = {-2.5, 1.5, 1.25, -0.75};
  Tensor x = b.floats(p), y = b.floats(q), z = b.floats(either);
  std::vector<Tensor> results;
  Floats expected;
#define UNARY(name, tensor, values, ...)         \
  results.push_back(popops::name(g, tensor, s)); \
  for (float v : values) expected.push_back(__VA_ARGS__);
#define SAME(name, tensor, values) UNARY(name, tensor, values, std::name(v))
#define BINARY(name, ...)                                              \
  results.push_back(cast(g, popops::name(g, x, y, s), FLOAT, s));      \
  for (float u = p[0], v = q[0], left = 2; left--; u = p[1], v = q[1]) \
    expected.push_back(__VA_ARGS__);
  // clang-format off
  SAME(asin, x, p) SAME(cbrt, y, q) SAME(cos, y, q) SAME(erf, y, q) SAME(exp, y, q) SAME(exp2, y, q)
  SAME(expm1, y, q) SAME(log, x, p) SAME(log1p, x, p) SAME(sin, y, q) SAME(sqrt, x, p) SAME(tan, y, q)
  SAME(tanh, y, q) SAME(abs, y, q) SAME(ceil, z, either) SAME(floor, z, either) SAME(round, z, either)
  SAME(nearbyint, z, either) UNARY(inv, y, q, 1 / v) UNARY(neg, y, q, -v) UNARY(square, y, q, v * v)
  UNARY(rsqrt, x, p, 1 / std::sqrt(v)) UNARY(signum, y, q, v < 0 ? -1 : 1)
  UNARY(sigmoid, y, q, 1 / (1 + std::exp(-v))) UNARY(geluErf, x, p, v * (1 + std::erf(v / std::sqrt(2.f))) / 2)
  BINARY(sub, u - v) BINARY(div, u / v) BINARY(rem, std::fmod(u, v)) BINARY(pow, std::pow(u, v))
  BINARY(atan2, std::atan2(u, v)) BINARY(min, std::min(u, v)) BINARY(max, std::max(u, v))
  BINARY(eq, u == v) BINARY(neq, u != v) BINARY(lt, u < v) BINARY(gteq, u >= v) BINARY(lteq, u <= v)
  BINARY(invStdDevToVariance, 1 / (u * u) - v)
      // clang-format on
      results.push_back(varianceToInvStdDev(g, x[0], 3.75f, s).flatten());
  expected.push_back(0.5);
  CHECK(b.gives(s, concat(results), expected, 1e-6f));

  Sequence bits;
  Tensor n = b.ints({-8, 12}), u = n.reinterpret(UNSIGNED_INT);
  Tensor all = concat(
      {shiftLeft(g, n, 2, bits), shiftRight(g, n, 28, bits), shiftRightSignExtend(g, n, 2, bits),
       bitwiseAnd(g, n, 10, bits), bitwiseOr(g, n, 5, bits), bitwiseXor(g, n, 5, bits),
       bitwiseXnor(g, n, 5, bits), bitwiseNot(g, n, bits), popcount(g, n, bits),
       countLeadingZeros(g, n, bits), clamp(g, n, n[0], abs(g, n[0], bits), bits),
       div(g, u, 8u, bits).reinterpret(INT), max(g, u, 20u, bits).reinterpret(INT)});
  CHECK(b.after(bits, all) == Ints{-32, 48, 15,  0,  -2, 3, 8,  8,  -3, 13,         -3, 9,  2,
                                   -10, 7,  -13, 29, 2,  0, 28, -8, 8,  0x1fffffff, 1,  -8, 20});

  Sequence scaled;
  Tensor halves = b.floats({1, 2}, HALF);
  scaledAddTo(g, halves, y, x[0], scaled);
  scaledSubtractFrom(g, halves, 2, halves, 0.5f, scaled);
  CHECK(b.gives(scaled, halves, {0.5625, 3.28125}));
}

void expressions(Bench &b) {
  using namespace popops::expr;
  Graph &g = b.graph;
  Sequence s;
  Tensor x = b.floats({-1.5, 2, 7}), n = b.ints({1, 2, 3});
  // A number takes the type of its neighbour, also from inside a part that has only numbers.
  Tensor y = popops::map(
      g, Select(_1 * 2 + Cast(_2 % 2, FLOAT), Const(1) / Const(4), _1 > 0 && !(_2 == 2)), {x, n},
      s);
  CHECK(b.gives(s, y, {0.25, 0.25, 15}));
  popops::mapInPlace(g, Clamp(-Trunc(_1), Const(-3), Const(3.5)), {x}, s);
  popops::mapWithOutput(g, BinaryOpType::MULTIPLY, x, y, y, s);
  CHECK(b.gives(s, concat(x, y), {1, -2, -3, 0.25, -0.5, -45}));

  // The result is a variable of its own, even where it is only an input.
  Sequence copied;
  Tensor same = popops::map(g, _1, {n}, copied);
  popops::zero(g, n, copied);
  CHECK(b.after(copied, concat(same, n)) == Ints{1, 2, 3, 0, 0, 0});

  Sequence tests;
  Tensor odd = b.floats({NAN, -INFINITY, 3e38f});
  std::vector<Tensor> truths = {popops::hasNaN(g, odd.slice(1, 3), tests).flatten(),
                                popops::hasNaNOrInf(g, odd.slice(1, 3), tests).flatten()};
  for (auto test : {UnaryOpType::IS_NAN, UnaryOpType::IS_INF, UnaryOpType::IS_FINITE})
    truths.push_back(popops::map(g, test, odd, tests));
  CHECK(b.gives(tests, concat(truths), {0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1}));
  THROWS(poplibs_error, "`_3`, but 2 tensors", popops::map(g, _1 + _3, {x, y}, s));
  THROWS(poplibs_error, "i32, but `a` is f32", popops::map(g, _1 + _2, {x, n}, s));
  THROWS(poplibs_error, "the number is f32, but the tensor is i32", popops::mul(g, n, 2.5f, s));
  THROWS(poplibs_error, "the number is i32, but the tensor is f32", popops::sub(g, 2, x, s));
}

void reductions(Bench &b) {
  using popops::Operation;
  Graph &g = b.graph;
  Sequence s;
  Tensor m = b.ints({1, -2, 3, 4, 5, -6}).reshape({2, 3}), total = b.ints({100, 200});
  Tensor positive = popops::gt(g, m, 0, s);
  popops::reduceWithOutput(g, m, total, {1}, {Operation::SQUARE_ADD, true, b.floats({2})}, s);
  Tensor all = concat(
      {total, popops::reduce(g, m, {1}, Operation::MAX, s),
       popops::reduce(g, m, {0}, Operation::MIN, s), popops::reduce(g, m, {1}, Operation::MUL, s),
       popops::reduce(g, positive, INT, {1}, Operation::ADD, s),
       popops::reduce(g, positive, INT, {0}, Operation::LOGICAL_AND, s),
       popops::reduce(g, positive.slice(1, 2, 1), INT, {1}, Operation::LOGICAL_OR, s)});
  CHECK(b.after(s, all) == Ints{128, 354, 3, 5, 1, -2, -6, -6, -120, 2, 2, 1, 0, 0, 0, 1});
  THROWS(poplibs_error, "no dimension 2", popops::reduce(g, m, {2}, Operation::ADD, s));
  THROWS(poplibs_error, "lacks the reduction `LOG_ADD`",
         popops::reduce(g, m, {0}, Operation::LOG_ADD, s));

  // Dimensions that are not adjacent, and enough terms for several levels with some left over.
  Sequence deep;
  Tensor counts = b.unwritten(11 * 2 * 7, "counts").reshape({11, 2, 7});
  popops::iota(g, counts, -1, deep);
  Tensor sums = popops::reduce(g, counts, {2, 0}, Operation::ADD, deep);
  CHECK(b.after(deep, sums) == Ints{77 * 72, 77 * 79});

  // Added one after another, the ones would all be lost beside 2^24, or beside a half's 2048.
  Sequence close;
  Floats terms(101, 1);
  Tensor halves = b.floats(Floats(3000, 1), HALF);
  terms[0] = 1 << 24;
  Tensor wide = popops::reduce(g, b.floats(terms), {0}, Operation::ADD, close);
  CHECK(b.gives(close, popops::sub(g, wide, 16777216.0, close), {100}, 0.1f));
  CHECK(b.gives(close, popops::reduce(g, halves, {0}, Operation::ADD, close), {3000}));

  // The forms that take compute sets run when those do.
  std::vector<ComputeSet> sets;
  Tensor out = b.ints({7, 7, 7, 7}), narrow = popops::reduce(g, m, {0, 1}, Operation::MAX, sets);
  popops::reduceWithOutput(g, m, out.slice(0, 2), {1}, {Operation::ADD}, sets);
  popops::zero(g, out, {{2, 3}}, 0, sets.at(0));
  popops::cast(g, b.floats({-1.5}), out.slice(3, 4), sets[0]);
  CHECK(sets.size() == 1 && b.after(Sequence(), out) == Ints{7, 7, 7, 7});
  CHECK(b.after(Execute(sets[0]), append(out, narrow)) == Ints{2, 3, 0, -1, 5});
}

void products(Bench &b) {
  Graph &g = b.graph;
  Sequence s;
  Tensor m = b.floats({1, -2, 3, 4, 5, -6}, HALF).reshape({2, 3}),
         sum = b.floats({1, 1, 1, 1}).reshape({2, 2});
  CHECK(b.gives(s, poplin::matMul(g, m, m.transpose(), s, "product"), {14, -24, -24, 77}));
  poplin::matMulAcc(g, sum, 0.5f, m, m.transpose(), s);
  CHECK(b.gives(s, sum, {8, -11, -11, 39.5}));
  Tensor rows = m.expand({1}),
         lengths = poplin::matMulGrouped(g, rows, poplin::transposeGroupedMatrix(rows), s, FLOAT);
  CHECK(lengths.shape() == Shape{2, 1, 1} && b.gives(s, lengths, {14, 77}));
  THROWS(poplibs_error, "2 dimensions", poplin::matMul(g, rows, m, s));
  THROWS(poplibs_error, "cannot multiply", poplin::matMul(g, m, m, s));
  CHECK(poplin::createMatMulInputRHS(g, FLOAT, {2, 3}, {3, 4}, "b").shape() == Shape{3, 4});

  // Sums of halves stall at 2048 only if the option asks for them.
  Tensor row = b.floats({2048, 1, 1}, HALF).expand({0}),
         ones = b.floats({1, 1, 1}, HALF).expand({1});
  CHECK(b.gives(s, poplin::matMul(g, row, ones, s), {2050}));
  CHECK(b.gives(s, poplin::matMul(g, row, ones, s, {}, {{"partialsType", "half"}}), {2048}));
}

void slices(Bench &b) {
  using namespace popops;
  Graph &g = b.graph;
  Tensor m = b.ints({0, 1, 2, 3, 4, 5}).reshape({2, 3}), row = m[1];
  CHECK(b.is(pad(g, m, {1, -1}, {0, 1}, 9), {3, 3}, {9, 9, 9, 1, 2, 9, 4, 5, 9}));
  CHECK(b.is(pad(g, row, 1, 0, 0), {4}, {0, 3, 4, 5}) &&
        b.is(pad(g, row, 0, 2, 0, m[0][1]), {5}, {3, 4, 5, 1, 1}));
  CHECK(b.is(pad(row, 2, 1, 0, padding::Type::EDGE), {6}, {3, 3, 3, 4, 5, 5}));
  CHECK(b.is(pad(row, 2, 1, 0, padding::Type::REFLECT), {6}, {5, 4, 3, 4, 5, 4}));
  g.setTileMapping(row, 2);
  CHECK(g.getTileMapping(pad(g, row, 1, 1, 0, 0, padding::MappingMethod::EDGE))[2].at(0).size() ==
        5);
  THROWS(poplibs_error, "too few to reflect 3", pad(row, 3, 0, 0, padding::Type::REFLECT));

  Sequence s;
  Tensor offsets = b.ints({2, 1}).reinterpret(UNSIGNED_INT);
  Tensor wrapped = dynamicSlice(g, m, offsets, {1, 0}, {2, 1}, s);
  CHECK(wrapped.shape() == Shape{1, 2} && b.after(s, wrapped) == Ints{5, 3});
  dynamicUpdate(g, m, wrapped.transpose(), offsets.slice(1, 2), {1}, {1}, s);
  CHECK(b.after(s, m) == Ints{0, 5, 2, 3, 3, 5});
  Sequence outside;
  Tensor first = dynamicSlice(g, m, offsets.slice(0, 1), {0}, {1}, outside, {},
                              {{"remapOutOfBoundIndices", "true"}});
  CHECK(b.after(outside, first) == Ints{0, 1, 2});
  THROWS(poplibs_error, "one integer for each", dynamicSlice(g, m, offsets, {0}, {1}, s));
}

void loops(Bench &b) {
  Graph &g = b.graph;
  Tensor total = b.ints({0}), counter = b.unwritten(1, "counter");
  auto addToTotal = [&](const Tensor &index) {
    Sequence steps;
    popops::addInPlace(g, total, index.reinterpret(INT), steps);
    return steps;
  };
  CHECK(b.after(popops::countedLoop(g, 3, 10, 3, addToTotal), total) == Ints{18});
  CHECK(b.after(popops::countedLoop(g, 5, addToTotal), total) == Ints{10});
  CHECK(b.after(popops::countedForLoop(g, counter, 6, b.ints({0}), -2, addToTotal(counter)),
                total) == Ints{12});
}

void activations(Bench &b) {
  using Kind = popnn::NonLinearityType;
  Graph &g = b.graph;
  Sequence s;
  Tensor x = b.floats({-1, 3});
  std::vector<Tensor> results;
  for (Kind kind : {Kind::RELU, Kind::SIGMOID, Kind::TANH, Kind::HARD_SIGMOID, Kind::SWISH,
                    Kind::GELU, Kind::SOFTMAX}) {
    results.push_back(popnn::nonLinearity(g, kind, x, s));
  }
  CHECK(b.gives(s, concat(results),
                {0, 3, 0.268941f, 0.952574f, -0.761594f, 0.995055f, 0.3f, 1, -0.268941f, 2.857722f,
                 -0.158808f, 2.996363f, 0.0179862f, 0.982014f},
                1e-5f));
  Tensor large = b.floats({1000, 1000, 200, 100}, HALF).reshape({2, 2});
  popnn::softmaxStableInPlace(g, large, s);
  CHECK(b.gives(s, large, {0.5, 0.5, 1, 0}));
}

void generators(Bench &b) {
  Graph &g = b.graph;
  Sequence s;
  Tensor seed = b.ints({1, 2}).reinterpret(UNSIGNED_INT), like = b.floats({3, 3});
  poprand::setSeed(g, seed, 0, s);
  Tensor state = getHwSeeds(g, s), drawn = poprand::uniform(g, nullptr, 0, like, FLOAT, 0, 1, s);
  setHwSeeds(g, state, s);
  // The first bits of `tilesim dump uniform --seed 1,2`. A seed of its own leaves the state alone.
  Tensor own = poprand::uniform(g, &seed, 0, like, FLOAT, 0, 1, s);
  Tensor again = poprand::uniform(g, nullptr, 0, like, FLOAT, 0, 1, s);
  const int first = 0x3f0bb5ae, second = 0x3f13213a;
  CHECK(b.after(s, concat({drawn, own, again})) ==
        Ints{first, second, first, second, first, second});
  THROWS(poplibs_error, "above max", poprand::uniform(g, &seed, 0, like, FLOAT, 2, 1, s));
  THROWS(poplibs_error, "two u32", poprand::normal(g, &like, 0, like, FLOAT, 0, 1, s));
  THROWS(poplibs_error, "[4, 6, 4]", setHwSeeds(g, state[0], s));

  // A virtual graph seeds only its own tiles.
  Graph window = g.createVirtualGraph(1, 2);
  Sequence part;
  Tensor before = getHwSeeds(g, part);
  poprand::setSeed(window, seed, 0, part);
  Tensor inside = getHwSeeds(window, part), after = getHwSeeds(g, part);
  CHECK(b.after(part, concat(before[0], before[2])) == b.after(part, concat(after[0], after[2])));
  CHECK(b.after(part, inside) == b.after(s, state[1]) &&
        b.after(part, inside) != b.after(part, before[1]));

  // Each parameter reaches its own key: the mean and the extremes show it.
  Tensor many = b.floats(Floats(4000, 3));
  auto has = [&](Sequence &steps, const Tensor &values, float least, float mean, float most) {
    using popops::Operation;
    Tensor found = concat({popops::reduce(g, values, {0}, Operation::MIN, steps).flatten(),
                           popops::reduce(g, values, {0}, Operation::ADD, steps).flatten(),
                           popops::reduce(g, values, {0}, Operation::MAX, steps).flatten()});
    bool isRight = b.gives(steps, found, {least, mean * 4000, most}, 0.08f);
    steps = Sequence();
    return isRight;
  };
  s = Sequence();
  CHECK(has(s, poprand::uniform(g, &seed, 1, many, INT, 10, 20, s), 10, 15, 20));
  CHECK(has(s, poprand::normal(g, &seed, 1, many, FLOAT, 20, 2, s), 13, 20, 27));
  CHECK(has(s, poprand::truncatedNormal(g, &seed, 1, many, FLOAT, 10, 3, 1.5, s), 5.5, 10, 14.5));
  CHECK(has(s, poprand::logUniform(g, &seed, 1, many, FLOAT, 1, 100, s), 1, 21.5, 100));
  CHECK(has(s, poprand::bernoulli(g, &seed, 1, many, FLOAT, 0.8, s), 0, 0.8f, 1));
  CHECK(has(s, poprand::dropout(g, &seed, 1, many, many, 0.75, 2, s), 0, 4.5, 6));
  CHECK(has(s, poprand::dropout(g, &seed, 1, many, many, 0.75, 2, false, s), 0, 4.5, 6));
  Tensor masked =
      poprand::shapedDropout(g, &seed, 1, many.reshape({2, 2000}), many.slice(0, 2000), 0.75, 2, s);
  CHECK(b.after(s, masked[0]) == b.after(s, masked[1]) && has(s, masked.flatten(), 0, 4.5, 6));
}

void utilities(Bench &b) {
  using namespace poputil;
  using Intervals = std::vector<Interval>;
  Graph &g = b.graph;
  Intervals two = {{0, 7}, {10, 16}};
  CHECK(splitRegions(two, 2, 3) == Mapping{{{0, 4}}, {{4, 7}, {10, 11}}, {{11, 16}}});
  CHECK(splitRegions(two, 2, 3, 8) == Mapping{two} && splitRegions(Intervals(), 1, 1).empty());
  CHECK(splitRegionsBetweenWorkers(g.getTarget(), two, 4, 0, 8, 5).size() == 4);
  CHECK(splitRegions(Mapping{two}, 1, 2, 0, UINT_MAX, 4) ==
        std::vector<Mapping>{{{{0, 4}}, {{4, 6}}}, {{{6, 7}, {10, 13}}, {{13, 16}}}});
  THROWS(poplibs_error, "a grain of 1 or more", splitRegions(two, 0, 3));
  CHECK(calcLinearTileMapping(g, {10}, 4, 2) == Mapping{{{0, 4}}, {{4, 10}}});
  CHECK(unflattenIndex(Shape{2, 3, 4}, 21) == Shape{1, 2, 1} &&
        flattenIndex(Shape{2, 3, 4}, Shape{1, 2, 1}) == 21);

  Tensor stored = g.addVariable(INT, {3, 2, 4}), x = stored.dimShuffle({1, 0, 2}).reshape({2, 12});
  for (unsigned i = 0; i < 3; ++i) g.setTileMapping(stored[i], i);
  CHECK(detectInnermostGrouping(g, x) == 4 &&
        detectDimGroupings(g, x) == std::vector<GroupingInfo>{{1, 4}, {0, 2}});
  CHECK(g.getSortedContiguousRegions(x, {{0, 8}, {12, 14}}) ==
        Mapping{{{0, 4}, {12, 14}}, {{4, 8}}});
  CHECK(g.getSortedContiguousRegions(concat(x[0][0].expand({0}), x[0]), {{0, 3}}, true) ==
        Mapping{{{0, 1}, {2, 3}}});
  CHECK(x[0].getContiguousRegions() == Intervals{{0, 4}, {4, 8}, {8, 12}} &&
        x[0].intersectsWith(stored[2]));
  Tensor simple = x, other = x;
  g.reorderToSimplify(&simple, {&other});
  CHECK(simple == stored.flatten() && other == simple);

  Sequence s;
  Tensor row = b.ints({1, 2}), column = b.ints({3, 4}).expand({1}), far = copyToIpu(g, row, s, 1);
  CHECK(b.after(s, far) == Ints{1, 2} && g.getTileMapping(far)[2].size() == 1);
  broadcastToMatch(row, column);
  CHECK(b.is(concat(row, column), {4, 2}, {1, 2, 1, 2, 3, 3, 4, 4}));
  THROWS(poplibs_error, "does not broadcast", broadcastToMatch(row, x));

  // What a function makes for a virtual graph stays on its tiles.
  Graph window = g.createVirtualGraph(2, 4);
  CHECK(
      window.getTileMapping(popops::reduce(window, x, {1}, popops::Operation::ADD, s))[0].size() ==
      1);
  PoplibsOpDebugInfo info("outer", DI_ARGS(x, two));
  CHECK(g.addVariable(INT, {1}, {info, "inner"}).getDebugStr() == "outer/inner");
}

void refusals(Bench &b) {
  Graph &g = b.graph;
  Sequence s;
  Tensor x = b.ints({1, 2});
  THROWS(poplar_error, "tilesim lacks `popops::multiSlice`",
         popops::multiSlice(g, x, x, {0}, {1}, s, popops::SlicePlan(), {{"usedForUpdate", "false"}},
                            "rows"));
  THROWS(poplar_error, "`popops::topKWithPermutation`",
         popops::topKWithPermutation(g, s, x, {1, true, popops::SortOrder::NONE}).first.flatten());
  THROWS(poplar_error, "`popnn::calcLoss`",
         s.add(popnn::calcLoss(g, x, x, x, x, popnn::CROSS_ENTROPY_LOSS)));
  THROWS(poplar_error, "`poplin::createInput`",
         createInput(g, poplin::ConvParams(FLOAT, 1, {4, 4}, {3, 3}, 1, 1, 1), "in"));
  THROWS(poplar_error, "`gcl::allReduceCrossReplica`",
         gcl::allReduceCrossReplica(g, x, gcl::CollectiveOperator::ADD, s));
  THROWS(poplar_error, "`CrossReplicaCopy`", CrossReplicaCopy(x, x, {{0, 0}}));
  THROWS(poplar_error, "`Engine::getReport`", b.loaded({s}).getReport());
  THROWS(poplar_error, "`QUARTER` tensors", g.addVariable(QUARTER, {1}));
  THROWS(poplar_error, "`replication_factor`", Graph(b.device, replication_factor(2)));
}
