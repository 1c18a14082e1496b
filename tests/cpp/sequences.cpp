// Instructions that reach memory or branch, and those that take several to give a result. Each is
// held against plain C++.
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T, class Base = Vertex> struct With : Base {
  Input<Vector<T, VectorLayout::SPAN, 16, true>> in;
};

template <class T> bool same(T a, T b) { return !memcmp(&a, &b, sizeof a); }

// The address of both forms is `base + 8 + 3 * size`, and the step moves the delta back by two.
#define LOADS(name, Register, size, expected)                                                    \
  {                                                                                              \
    Register plain, by_register, stepped;                                                        \
    unsigned delta = 8 + 3 * size;                                                               \
    asm(name " %0, %4, %5, 3\n" name " %1, %4, %5, %6\n" name "step %2, %4, %3+=, -2"            \
        : "=r"(plain), "=r"(by_register), "=r"(stepped), "+r"(delta)                             \
        : "r"(bytes), "r"(8), "r"(3)                                                             \
        : "memory");                                                                             \
    assert(same<Register>(plain, expected) && same(plain, by_register) && same(plain, stepped)); \
    assert(delta == 8 + size);                                                                   \
  }

struct Plain : With<float> {
  void compute() {
    alignas(8) unsigned char bytes[48];
    for (unsigned i = 0; i < sizeof bytes; ++i) bytes[i] = 0xc0 + i;
    LOADS("ldz8", unsigned, 1, 0xcb)
    LOADS("lds8", unsigned, 1, 0xffffffcb)
    LOADS("ldz16", unsigned, 2, 0xcfce)
    LOADS("lds16", unsigned, 2, 0xffffcfce)
    LOADS("ldb16", half2, 2, (half2)0xcfcecfce)
    LOADS("ld32", unsigned, 4, 0xd7d6d5d4)
    LOADS("ld32", half2, 4, (half2)0xd7d6d5d4)
    LOADS("ld64", float2, 8, (float2)0xe7e6e5e4e3e2e1e0)

    float4 wide[2];
    const float *from = &in[0];
    asm("ld128 $a0:3, %0, 2; ld128step $a4:7, $mzero, %0+=, 3\n"
        "st64 $a0:1, %1, 0; st64 $a2:3, %1, 1; st64 $a4:5, %1, 2; st64 $a6:7, %1, 3"
        : "+r"(from)
        : "r"(wide)
        : "memory");
    assert(!memcmp(&wide[0], &in[8], 16) && !memcmp(&wide[1], &in[0], 16) && from == &in[12]);

    alignas(8) unsigned words[10] = {}, *to = words;
    asm("st32 %1, %0, 1; stm32 %1, %0, %3; st32step %1, $mzero, %0+=, 4\n"
        "st64step %2, $mzero, %0+=, 2; stm32step %3, %0+=, %4"
        : "+r"(to)
        : "r"(7), "r"((float2)uint2{8, 9}), "r"(2), "r"(-5)
        : "memory");
    const unsigned expected[10] = {7, 7, 7, 0, 8, 9, 0, 0, 2, 0};
    assert(!memcmp(words, expected, sizeof words) && to == words + 3);
  }
};

struct Paced : With<float> {
  void compute() {
    float2 a[8], b[8], c[8] = {}, first, second;
    for (unsigned i = 0; i < 8; ++i) a[i] = {1, i}, b[i] = {2, i};
    const unsigned strides = 2 | (-1 & 0x3ff) << 10 | 3 << 20;
    uint2 packed;
    asm("tapack %0, %1, %2, %3" : "=r"(packed) : "r"(&a[0]), "r"(&b[4]), "r"(&c[0]));

    // `a` moves by 2, and `b` by -1.
    asm volatile("ld2x64pace %0, %1, %2+=, %3, 0b1001"
                 : "=r"(first), "=r"(second), "+r"(packed)
                 : "r"(strides)
                 : "memory");
    assert(same(first, a[0]) && same(second, b[4]));

    // `a` moves by 1, and `c` by 3. The store has the value from before the load.
    asm volatile("ldst64pace %0, %0, %1+=, %2, 0b1100"
                 : "+r"(first), "+r"(packed)
                 : "r"(strides)
                 : "memory");
    assert(same(first, a[2]) && same(c[0], a[0]));

    // `a` moves by 3, `b` by 1, and `c` by -1 and then by 2.
    asm volatile(R"(
        ld2xst64pace $a0:3, %1, %2+=, %3, 0b100011
        st64pace $a0:1, %2+=, %3, 0b01
        st64pace $a2:3, %2+=, %3, 0b00
        ld2x64pace %0, %1, %2+=, %3, 0)"
                 : "=r"(first), "+r"(second), "+r"(packed)
                 : "r"(strides)
                 : "memory");
    assert(same(c[3], b[4]) && same(c[2], a[3]) && same(c[4], b[3]));
    assert(same(first, a[6]) && same(second, b[4]));
  }
};

struct Deltas : With<float> {
  void compute() {
    const unsigned short deltas[] = {24, 6, 100};
    const unsigned short *next = deltas;
    unsigned delta = 12;
    float one;
    float2 two;
    half2 repeated;
    asm("ldd16a32 %0, %3++, %5, %4@; ldd16a64 %1, %3++, %5, %4@; ldd16b16 %2, %3++, %5, %4@"
        : "=r"(one), "=r"(two), "=r"(repeated), "+r"(next), "+r"(delta)
        : "r"(&in[0])
        : "memory");
    assert(one == in[3] && two.x == in[6] && two.y == in[7]);
    assert(unsigned(repeated) == (__builtin_bit_cast(unsigned, in[1]) >> 16) * 0x10001);
    assert(next == deltas + 3 && delta == 100);
  }
};

#define TAKEN(name, x)                                           \
  ({                                                             \
    int taken = 1;                                               \
    asm(name " %1, 1f; setzi %0, 0; 1:" : "+r"(taken) : "r"(x)); \
    taken;                                                       \
  })

struct Branches : With<float> {
  void compute() {
    for (int x = -1; x <= 1; ++x) {
      assert(TAKEN("brz", x) == (x == 0) && TAKEN("brnz", x) == (x != 0));
      assert(TAKEN("brpos", x) == (x >= 0) && TAKEN("brneg", x) == (x < 0));
      int chosen = 5;
      asm("movnz %0, %1, %2" : "+r"(chosen) : "r"(x), "r"(6));
      assert(chosen == (x ? 6 : 5));
    }

    unsigned turns = 0, left = 3;
    asm("again%=: add %0, %0, 1; brnzdec %1, again%=" : "+r"(turns), "+r"(left));
    assert(turns == 4 && left == 0);

    asm("call $m0, 2f; add %0, %0, 1; bri 3f; 2: mul %0, %0, 10; br $m0; 3: nop"
        : "+r"(turns)
        :
        : "$m0");
    assert(turns == 41);

    // Both halves of a bundle read before either writes, so each sum is one load behind.
    for (const unsigned count : {0, 1, 9}) {
      const float *next = &in[0];
      float sum = 0, last = 100, expected = count ? 100 : 0;
      asm(R"({ rpt %3, 1; fnop }
             { ld32step %2, $mzero, %0+=, 1; f32add %1, %1, %2 }
             { nop; fnop })"
          : "+r"(next), "+r"(sum), "+r"(last)
          : "r"(count)
          : "memory");
      for (unsigned i = 1; i < count; ++i) expected += in[i - 1];
      assert(sum == expected && next == &in[0] + count);
    }
  }
};

struct Transpose : With<float> {
  void compute() {
    half4 rows[4], columns[4];
    for (unsigned i = 0; i < 16; ++i) rows[i / 4][i % 4] = in[i];
    asm(R"(f16v4istacc $azeros, %4, %5, 0
           f16v4istacc $azeros, %6, %7, 1
           f16v4stacc %0, 0
           f16v4stacc %1, 1
           f16v4istacc %2, $azeros, $azeros, 0
           f16v4istacc %3, $azeros, $azeros, 1)"
        : "=r"(columns[0]), "=r"(columns[1]), "=r"(columns[2]), "=r"(columns[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]));
    for (unsigned i = 0; i < 16; ++i) assert(columns[i % 4][i / 4] == in[i]);
  }
};

// The weights are the field's first 256 bytes, as a matrix of eight rows.
template <class T> struct Weights : With<T, SupervisorVertex> {
  void compute() {
    __builtin_ipu_put(reinterpret_cast<uintptr_t>(&this->in[0]), CSR_S_CCCSLOAD__INDEX);
    for (unsigned i = 0; i < 32; ++i) __builtin_ipu_ld64putcs(i);
  }
};
template struct Weights<float>;
template struct Weights<half>;

// Partials go in for one round of phases and the vector for the next. The third gives the result.
template <class T, class Amp> void multiply(const T *weights, Amp amp) {
  constexpr unsigned columns = 32 / sizeof(T), phases = sizeof(T) == 4 ? 8 : 4;
  float x[columns], partials[8], result[8];
  for (unsigned i = 0; i < columns; ++i) x[i] = i % 5 - 2.f;
  for (unsigned i = 0; i < 8; ++i) partials[i] = 100 * i;
  for (unsigned round = 0; round < 3; ++round) {
    for (unsigned phase = 0; phase < phases; ++phase) {
      const unsigned pair = 2 * (phase * 4 / phases);
      const float2 out =
          amp(x + phase * columns / phases, float2{partials[pair], partials[pair + 1]}, phase);
      if (phases == 4 || phase % 2 == 0) result[pair] = out.x, result[pair + 1] = out.y;
    }
  }
  for (unsigned row = 0; row < 8; ++row) {
    float expected = partials[row];
    for (unsigned i = 0; i < columns; ++i) expected += weights[row * columns + i] * x[i];
    assert(result[row] == expected);
  }
}

// tilesim lets a constant operand vary, which spares these a statement for each phase.
struct FloatProduct : With<float> {
  void compute() {
    multiply(&in[0], [](const float *x, float2 sums, unsigned phase) {
      asm volatile("f32sisoamp %0, %1, %0, %2" : "+r"(sums) : "r"(*x), "i"(TAMP_F32_E4_P0 + phase));
      return sums;
    });
  }
};

struct HalfProduct : With<half> {
  void compute() {
    multiply(&in[0], [](const float *x, float2 sums, unsigned phase) {
      asm volatile("f16v4sisoamp %0, %1, %0, %2"
                   : "+r"(sums)
                   : "r"(half4{x[0], x[1], x[2], x[3]}), "i"(TAMP_F16V4_E4_P0 + phase));
      return sums;
    });
  }
};

// Two filters of four taps slide over ten points of four channels.
struct Filter : With<half> {
  void compute() {
    const half4 *points = reinterpret_cast<const half4 *>(&in[40]);
    for (unsigned now = 0; now < 10; ++now) {
      float2 sums = {now, 50};
      asm volatile("f16v4sisoslic %0, %1, %0, %[TSLIC_F16V4_1x4_W1]"
                   : "+r"(sums)
                   : "r"(points[now]), [TSLIC_F16V4_1x4_W1] "i"(TSLIC_F16V4_1x4_W1));
      if (now < 4) continue;
      float2 expected = {now - 4, 50};
      for (unsigned i = 0; i < 32; ++i) {
        const unsigned filter = i / 16, tap = i / 4 % 4, channel = i % 4;
        const float weight = in[16 * (6 - 2 * tap + filter) + 4 + channel];
        expected[filter] += weight * points[now - 4 + tap][channel];
      }
      assert(same(sums, expected));
    }
  }
};
