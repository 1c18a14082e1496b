// Each vertex is faulty if `Faulty`, and otherwise its corrected twin. A comment names the finding
// that its line must get.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <poplar/Vertex.hpp>

using namespace poplar;

#define TWINS(Name)           \
  template struct Name<true>; \
  template struct Name<false>;

template <class T, class Base = MultiVertex> struct Fields : Base {
  Input<Vector<T, VectorLayout::SPAN, 8>> in;
  Output<Vector<T, VectorLayout::SPAN, 8>> out;
};
using Floats = Fields<float, Vertex>;

template <bool Faulty> struct Race : Fields<float> {
  void compute(unsigned id) {
    for (float &x : out) x = Faulty ? id : 7;  // Race race
  }
};
TWINS(Race)

template <bool Faulty> struct CopyRace : Fields<float> {
  void compute(unsigned id) {
    float values[12] = {};
    values[11] = Faulty ? id : 7;
    std::memcpy(out.data(), values, sizeof values);  // CopyRace race
  }
};
TWINS(CopyRace)

int total;

template <bool Faulty> struct GlobalRace : Fields<float> {
  void compute(unsigned id) {
    if (Faulty || id == 0) total += 1;  // GlobalRace race
    out[id] = out[id + 6] = 0;
  }
};
TWINS(GlobalRace)

template <bool Faulty> struct Halves : Fields<half> {
  void compute(unsigned id) {
    for (unsigned i = 0; i < 2; ++i)
      out[Faulty ? id + 6 * i : 2 * id + i] = in[i];  // Halves subword-race
  }
};
TWINS(Halves)

template <bool Faulty> struct Accumulate : Floats {
  void compute() {
    if (!Faulty) std::fill(out.begin(), out.end(), 0);
    for (unsigned i = 0; i < in.size(); ++i) out[i] += in[i];  // Accumulate uninitialised
  }
};
TWINS(Accumulate)

template <bool Faulty> struct Overrun : Floats {
  void compute() {
    float *raw = &out[0];
    for (unsigned i = 0; i < out.size() + Faulty; ++i) raw[i] = i;  // Overrun out-of-bounds
  }
};
TWINS(Overrun)

template <bool Faulty> struct Underrun : Floats {
  void compute() {
    std::copy(in.begin() - Faulty, in.end() - Faulty, out.begin());  // Underrun out-of-bounds
  }
};
TWINS(Underrun)

template <bool Faulty> struct Wrapped : Floats {
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i)
      out[i] = in[Faulty || i ? i - 1 : 0];  // Wrapped out-of-bounds
  }
};
TWINS(Wrapped)

template <bool Faulty> struct Rows : Vertex {
  Vector<Input<Vector<float>>> in;
  Output<Vector<float>> out;

  void compute() {
    for (float &x : out) x = in[Faulty][0];  // Rows out-of-bounds
  }
};
TWINS(Rows)

template <bool Faulty> struct Pairs : Floats {
  void compute() {
    const float2 pair = *reinterpret_cast<const float2 *>(&in[Faulty ? 1 : 2]);  // Pairs misaligned
    for (float &x : out) x = pair[0];
  }
};
TWINS(Pairs)

template <bool Faulty> struct Null : Floats {
  void compute() {
    float *to = in[0] == Faulty ? nullptr : out.data();
    to[0] = in[1];  // Null crash
  }
};
TWINS(Null)

template <bool Faulty> struct Abort : Floats {
  void compute() {
    if (Faulty && in[0] > 0) std::abort();  // Abort crash
  }
};
TWINS(Abort)

template <bool Faulty> struct Assert : Floats {
  void compute() {
    assert(in.size() == 12 + Faulty);  // Assert crash
  }
};
TWINS(Assert)

template <bool Faulty> struct Divide : Floats {
  void compute() {
    out[0] = int(in[2]) / (int(in[0]) - Faulty);  // Divide crash
  }
};
TWINS(Divide)

// The stack may overflow at any statement, so they share a line.
// clang-format off
float descend(float *caller, unsigned depth) { float frame[64]; frame[depth % 64] = *caller; return depth ? descend(frame, depth - 1) / frame[1] : 0; }  // Deep crash
// clang-format on

template <bool Faulty> struct Deep : Floats {
  void compute() { out[0] = descend(&out[1], Faulty ? 1 << 30 : 5); }
};
TWINS(Deep)

template <bool Faulty> struct Fail : Floats {
  bool compute() { return !Faulty; }
};
TWINS(Fail)

template <bool Faulty> struct Endless : Floats {
  void compute() {
    // clang-format off
    for (unsigned i = 0; Faulty || i < 9; ++i) out[i % 8] = __builtin_ipu_urand32();  // Endless timeout
    // clang-format on
  }
};
TWINS(Endless)

// The flag is not volatile, so the compiler reads it once; it must still keep the loop.
template <bool Faulty> struct Stuck : Floats {
  void compute() {
    while (in[0] == Faulty) continue;  // Stuck timeout
  }
};
TWINS(Stuck)

template <bool Faulty> struct Overflow : Floats {
  void compute() {
    out[0] = half(in[0] * (Faulty ? 1e5f : 1e4f));  // Overflow float-trap
  }
};
TWINS(Overflow)

template <bool Faulty> struct WideOverflow : Floats {
  void compute() {
    out[0] = in[3] * (Faulty ? 1e38f : 1e37f);  // WideOverflow float-trap
  }
};
TWINS(WideOverflow)

// The C library does the stores.
template <bool Faulty> struct Whole : Floats {
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i)
      std::modf(in[i], &out[i + Faulty]);  // Whole out-of-bounds
  }
};
TWINS(Whole)

template <bool Faulty> struct PairStore : Floats {
  void compute() {
    std::fill(out.begin(), out.end(), 0);
    const unsigned at = in.size() - 4 + Faulty;
    *reinterpret_cast<float2 *>(&out[at]) = float2{1, 2};  // PairStore misaligned
  }
};
TWINS(PairStore)

template <bool Faulty> struct NoBarrier : Fields<float> {
  void compute(unsigned id) {
    out[id] = in[id];
    out[id + 6] = (Faulty ? out.data() : in.data())[id / 2];  // NoBarrier race
  }
};
TWINS(NoBarrier)

float greatest;

// Only the first worker finds a new maximum, so no two stores meet.
template <bool Faulty> struct Maximum : Fields<float> {
  void compute(unsigned id) {
    const float x = in[11 - id];
    if ((Faulty || id == 0) && x > greatest) greatest = x;  // Maximum race
    out[id] = out[id + 6] = 0;
  }
};
TWINS(Maximum)

template <bool Faulty> struct Partial : Floats {
  void compute() {
    std::memset(out.data(), 1, in.size() / 3 - Faulty);
    std::fill(out.begin() + 1, out.end(), float(out[0]));  // Partial uninitialised
  }
};
TWINS(Partial)

template <bool Faulty> struct Block : Floats {
  void compute() {
    std::fill(out.begin(), out.begin() + (Faulty ? 4 : 12), 1);
    std::memmove(out.data(), out.data(), 4 * in.size());  // Block uninitialised
  }
};
TWINS(Block)

template <bool Faulty> struct Sweep : Floats {
  void compute() {
    float sum = 0;
    for (unsigned i = 0; i < in.size() + 500 * Faulty; ++i) sum += in[i];  // Sweep out-of-bounds
    std::fill(out.begin(), out.end(), sum);
  }
};
TWINS(Sweep)

template <bool Faulty> struct Wild : Floats {
  void compute() {
    for (float &x : out) x = in[Faulty ? 1 << 27 : 0];  // Wild out-of-bounds
  }
};
TWINS(Wild)

struct Neighbours : Floats {
  void compute() {
    const float *x = in.data();
    const float before = x[-1];
    const float after = x[4];
    printf("%g %g %g %g\n", before, x[0], x[3], after);
  }
};
