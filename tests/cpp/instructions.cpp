// Runs one instruction on many states of a worker. tests/it/instructions defines CASES, and has the
// same `State`.
#include <poplar/Vertex.hpp>

#include "cases.h"

using namespace poplar;

struct State {
  unsigned a[8], m[4], accumulators[32], tas, control, status, generator;
};

// Four turns of a row of accumulators give all of it out, and take a new one in.
template <unsigned Flags> void exchange_row(unsigned *accumulators) {
  unsigned *row = accumulators + Flags / 2 * 16 + Flags % 2;
  for (unsigned *pair = row; pair < row + 16; pair += 4) {
    float2 bits = (float2)uint2{pair[0], pair[2]};
    asm volatile("f32v2gina %0, %0, %1" : "+r"(bits) : "i"(Flags));
    pair[0] = ((uint2)bits).x, pair[2] = ((uint2)bits).y;
  }
}

void exchange_accumulators(State &state) {
  exchange_row<0>(state.accumulators), exchange_row<1>(state.accumulators);
  exchange_row<2>(state.accumulators), exchange_row<3>(state.accumulators);
}

#define LOAD                                                                     \
  "ld32 $a0, %0, 44; uput $TAS, $a0; ld32 $a0, %0, 45; uput $FP_CTL, $a0\n"      \
  "setzi $a0, 7; uput $FP_CLR, $a0\n"                                            \
  "ld64 $a0:1, %0, 0; ld64 $a2:3, %0, 1; ld64 $a4:5, %0, 2; ld64 $a6:7, %0, 3\n" \
  "ld32 $m0, %0, 8; ld32 $m1, %0, 9; ld32 $m2, %0, 10; ld32 $m3, %0, 11\n"
#define STORE                                                                      \
  "\nst64 $a0:1, %0, 0; st64 $a2:3, %0, 1; st64 $a4:5, %0, 2; st64 $a6:7, %0, 3\n" \
  "st32 $m0, %0, 8; st32 $m1, %0, 9; st32 $m2, %0, 10; st32 $m3, %0, 11\n"         \
  "uget $a0, $FP_STS; st32 $a0, %0, 46; uget $a0, $PRNG_0_0; st32 $a0, %0, 47"
#define CASE(number, text) \
  case number: asm volatile(LOAD text STORE : : "r"(&state) : "memory"); break;

struct Try : Vertex {
  Input<Vector<unsigned, VectorLayout::SPAN, 8>> before;
  Output<Vector<unsigned, VectorLayout::SPAN, 8>> after;

  void compute() {
    memcpy(&after[0], &before[0], 4 * before.size());
    State *states = reinterpret_cast<State *>(&after[0]);
    for (unsigned i = 0; i < 4 * after.size() / sizeof(State); ++i) {
      State &state = states[i];
      exchange_accumulators(state);
      switch (__builtin_ipu_get_tile_id()) { CASES }
      exchange_accumulators(state);
    }
  }
};

struct LoadWeights : SupervisorVertex {
  Input<Vector<unsigned, VectorLayout::ONE_PTR, 16, true>> weights;

  void compute() {
    asm volatile("put $CCCSLOAD, %0" : : "r"(&weights[0]) : "memory");
    for (unsigned i = 0; i < 32; i += 2) __builtin_ipu_ld128putcs(i);
    for (unsigned i = 32; i < 64; ++i) __builtin_ipu_ld64putcs(i);
  }
};
