// Each line is a fact about the chip's C++, which must hold under any compiler and any check.
#include <array>
#include <climits>
#include <ipu_builtins.h>
#include <poplar/AvailableVTypes.h>
#include <poplar/IeeeHalf.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
unsigned short bits(half x) { return __builtin_bit_cast(unsigned short, x); }

// `one` is 1, which the compiler cannot know.
struct Known : Vertex {
  Input<half> one;
};

template <class T, std::size_t N> constexpr size_t count(const std::array<T, N> &) { return N; }

struct Widths : Known {
  void compute() {
    struct Record {
      long id;
      long unsigned int mask;
      size_t size;
    };
    static_assert(sizeof(Record) == 12 && sizeof(long long) == 8 && sizeof(long const long) == 8);
    static_assert(same<size_t, unsigned> && same<decltype(sizeof 1), std::size_t>);
    static_assert(same<int64_t, long long> && same<std::ptrdiff_t, int> && sizeof(1e+1L) > 4);
    static_assert(~0UL == 0xffffffff && -1L > 0u && sizeof(0x80000000L) == 4);
    static_assert(sizeof(2147483648L) == 8 && UINT64_C(1) << 40 == 1099511627776);
    static_assert(LONG_MAX == INT_MAX && ULONG_MAX == UINT_MAX && SIZE_MAX == UINT_MAX);
    static_assert(std::numeric_limits<long>::digits == 31 && __builtin_clzl(1) == 31);
    static_assert(-sizeof(int) == 0xfffffffc && offsetof(Record, size) - 9 == UINT_MAX);

    const std::array<int, 3> three{};
    const size_t n = *one;
    assert(n - 2 == UINT_MAX && count(three) == 3 && std::min(three.size(), n) == 1);
    char text[48];
    snprintf(text, sizeof text, "%ld %lx %zu %*lld %g", -long(n), -long(n), -n, 3, -1LL, *one);
    assert(strcmp(text, "-1 ffffffff 4294967295  -1 1") == 0);
  }
};

template <class T> T relu(T x) { return x > 0 ? x : 0; }
template <class T> T lowest() { return -INFINITY; }
// clang-format off
half tight(half t){return t>0?t:0;}
// clang-format on

struct Halves : Known {
  void compute() {
    half h = one, other = 5;
    assert(tight(-h) == 0 && relu(h) == 1 && relu(-2) == 0 && relu(float2{-1, 1})[1] == 1);
    static_assert(same<decltype(h > 0 ? 1 : h), half> && same<decltype(h ? h : 1.0), double>);
    (h > 0 ? other : h) = h > 2 ? 7 : h > 0 ? h + 1 : 0;
    int calls = 0;
    assert(other == 2 && (h > 0 ? h : ++calls) == 1 && (h < 0 ? ++calls : h) == 1 && calls == 0);

    assert(h * 2048 == 2049 && h * 2048 != 2050 && h * 65504 < 100000);
    using Limits = std::numeric_limits<half>;
    static_assert(Limits::round_error() == 1 && !Limits::has_signaling_NaN);
    const half infinite = INFINITY, cast = (half)-HUGE_VALF;
    const half2 both{-INFINITY, std::numeric_limits<float>::infinity()};
    assert(bits(infinite) == 0x7c00 && bits(cast) == 0xfc00 && bits(lowest<half>()) == 0xfc00);
    assert(bits(both[0]) == 0xfc00 && bits(both[1]) == 0x7c00);
    assert(bits(-Limits::infinity()) == 0xfc00 && bits(half(INFINITY)) == 0x7c00);
    // Only a constant is folded, and a constant is still a `float`.
    float computed = std::max(float(h), INFINITY);
    auto deduced = INFINITY;
    static_assert(same<decltype(deduced), float>);
    assert(bits(computed) == 0x7e00 && bits(deduced) == 0x7e00);
  }
};

struct Vectors : Known {
  void compute() {
    const float x = one;
    float4 v{x, 2, 3, 4};
    v.w = v.x + v.z * 2;
    static_assert(int4{1, 2, 3}[2] == 3 && half8{1, 2, 3, 4, 5}[4] == 5 && float2{1}.y == 0);
    typedef float Own __attribute__((ext_vector_type(2)));
    const Own filled = x;
    assert(v[3] == 7 && filled.y == 1);

    const float2 a{x, 5}, b{3, 3};
    const float2 larger = a > b ? a : x > 0 ? b : -b;
    const half2 chosen = half2{*one, 0} ? *one : 9;
    assert(larger.x == 3 && larger.y == 5 && chosen.x == 1 && chosen.y == 9);
    const int2 both = a > 0 && a < b, either = a < 0 || a > b;
    assert(both.x == -1 && both.y == 0 && either.x == 0 && either.y == -1);

    long2 mask = a > b;
    mask &= long2{1, 2};
    static_assert(!same<long2, int2> && sizeof(long4) == 16);
    assert(int2(mask).y == 2 && (mask ? a : b).y == 5);

    const unsigned word = reinterpret_cast<unsigned>(chosen);
    assert(word == 0x48803c00 && reinterpret_cast<half2>(word).y == 9);
    assert(reinterpret_cast<uint2>(a).x == 0x3f800000 && (uint64_t)b >> 32 == 0x40400000);

    volatile float2 shared = a;
    shared = shared + b;
    shared[0] = shared[0] * 2;
    const float2 seen = shared;
    assert(seen.x == 8 && shared.y == 8);
  }
};

struct Builtins : Known {
  void compute() {
    const half h = one;
    const unsigned low = 0x33221100 * int(h), high = 0x77665544;
    assert(__builtin_ipu_roll8l(low, high) == 0x66554433);
    assert(__builtin_ipu_roll8r(low, high) == 0x44332211);
    assert(__builtin_ipu_shuf8x8lo(low, high) == 0x55114400);
    assert(__builtin_ipu_shuf8x8hi(low, high) == 0x77336622);
    assert(__builtin_ipu_sort8x8lo(low, high) == 0x66442200);
    assert(__builtin_ipu_sort8x8hi(low, high) == 0x77553311);
    assert(__builtin_ipu_bitrev8(low) == 0xcc448800 && __builtin_ipu_cms(-2) == 30);
    const float2 a{1, 2}, b{3, NAN};
    assert(__builtin_ipu_roll32(a, b).x == 2 && __builtin_ipu_sort4x32lo(a, b).y == 3);
    assert(__builtin_ipu_sort4x32hi(b, a).y == 2);
    assert(__builtin_ipu_isnan_v2f32(b).y == 1 && __builtin_ipu_isfinite(b).x == 1);
    assert(__builtin_ipu_f16v4maxc(half4{h, 2, 4, 3}).y == 4 && __builtin_ipu_f32tof16(1) == h);
    static_assert(same<decltype(__builtin_ipu_exp(h)), float>);
    static_assert(same<decltype(__builtin_ipu_or(1u, 1)), int>);

    __builtin_ipu_cmac(half4{h, 2, 3, 4}, half4{5, 6, 7, 8});
    const half2 sums = __builtin_ipu_gina(half2{}, 0);
    assert(sums.x == 17 && sums.y == 53);
    static_assert(CSR_W_FP_CTL__INDEX == 258 && CSR_S_FP_ICTL__NANOO__SHIFT == 20);
    static_assert(VECTOR_AVAIL_SHORT_SPAN && __IPU_REPEAT_COUNT_SIZE__ == 16);
    assert(IeeeHalf(1e5f).bit16() == 0x7c00 && IeeeHalf(-3e-8f).bit16() == 0x8001);
    assert(IeeeHalf::fromBits(0x3c00) == 1);
  }
};

class WORKER_ALIGN Arrows : public Vertex {
  Input<Vector<half>> one;

  void compute() { assert(one->size() == 1 && (*one)[0] == 1 && *one->begin() == 1); }
};
