// Half arithmetic and random instructions, to hold against the Rust forms.
#include <ipu_intrinsics>
#include <ipu_vector_math>
#include <poplar/Vertex.hpp>

using namespace poplar;

// Five results for each element.
struct Scalars : Vertex {
  Input<Vector<half>> a, b;
  Input<Vector<float>> wide;
  Output<Vector<half>> out;

  void compute() {
    for (unsigned i = 0; i < a.size(); ++i) {
      out[5 * i] = a[i] + b[i];
      out[5 * i + 1] = a[i] - b[i];
      out[5 * i + 2] = a[i] * b[i];
      out[5 * i + 3] = a[i] / b[i];
      out[5 * i + 4] = wide[i];
    }
  }
};

// Takes its grains as the built-in operations do.
template <bool Casts> struct Grains : MultiVertex {
  Input<Vector<std::conditional_t<Casts, float, half>, VectorLayout::SPAN, 8>> a;
  Output<Vector<half, VectorLayout::ONE_PTR, 8>> out;

  void compute(unsigned id) {
    auto *to = reinterpret_cast<half4 *>(&out[0]) + id;
    auto *from = reinterpret_cast<const std::conditional_t<Casts, float4, half4> *>(&a[0]) + id;
    for (unsigned grain = id; grain < a.size() / 4; grain += numWorkers()) {
      const auto x = ipu::load_postinc(&from, numWorkers());
      if constexpr (Casts) ipu::store_postinc(&to, __builtin_convertvector(x, half4), numWorkers());
      else ipu::store_postinc(&to, x * x, numWorkers());
    }
  }
};
template struct Grains<true>;
template struct Grains<false>;

struct Random : Vertex {
  Output<Vector<float>> out;

  void compute() {
    const unsigned long long bits = __builtin_ipu_urand64();
    const float2 normal = __builtin_ipu_f32v2grand();
    const half2 short_normal = __builtin_ipu_f16v2grand();
    const half uniform = __builtin_ipu_urand_f16();
    const unsigned chance = 30000;
    const float p = *reinterpret_cast<const float *>(&chance);
    const half4 kept = __builtin_ipu_f16v4rmask(half4{1, 2, 3, 4}, p);
    const float2 wide_kept = ipu::rmask(float2{5, 6}, p);
    const float all[] = {float(bits >> 48), normal[0], normal[1],    short_normal[0],
                         short_normal[1],   uniform,   kept[0],      kept[1],
                         kept[2],           kept[3],   wide_kept[0], wide_kept[1]};
    std::memcpy(out.data(), all, sizeof all);
  }
};

template <class T> using Sum = decltype(T() + 1.f);

// Each line is a fact about the types and functions.
struct Facts : Vertex {
  using Sum = Sum<half>;
  Input<half> two;
  float tiny;

  bool compute() {
    static_assert(sizeof(half) == 2 && alignof(half2) == 4 && alignof(float4) == 8 &&
                  sizeof(long4) == 16);
    static_assert(std::is_trivially_copyable_v<half> && std::is_trivial_v<half4>);
    static_assert(std::is_same_v<decltype(two * 2), half> &&
                  std::is_same_v<decltype(two * 2.f), float>);
    static_assert(std::numeric_limits<half>::max() == 65504 &&
                  std::numeric_limits<half>::min() == 0);
    static_assert(1.5_h + half(0.25) == 1.75f && half(1e9f) == 65504 && -half(6e-8f) == -0x1p-24f);
    static_assert(std::min(sizeof(half), 3u) == 2);

    const Sum widened = two;
    assert(widened == 2 && half(2048) + 1 + 1 == 2048 && two * 60000 == 65504);
    assert(tiny * 1e-10f == 0);  // Subnormals flush.
    assert(std::sqrt(two) == half(1.414) && std::pow(two, 3) == 8 && std::abs(-two) == 2 &&
           exp(half(0)) == 1);
    assert(ipu::rsqrt(4.f) == 0.5f && ipu::sigmoid(0.f) == 0.5f && __builtin_ipu_ln(1.0) == 0);

    float2 v{1};
    assert(v[0] == 1 && v[1] == 0);
    v = {3, -4};
    v = 2 * v + 1;
    const auto [x, y] = ipu::fabs(v);
    assert(x == 7 && y == 7 && (v < 0)[0] == 0 && (v < 0)[1] == -1 && (-v)[1] == 7);
    assert(((int2)float2{1, -2})[0] == 0x3f800000 && (unsigned)half2{1} == 0x3c00 &&
           ((half2)0x40000000u)[1] == 2);
    assert((uint2{1, 6} << 1 | 1)[1] == 13 && (~short2{0, 1})[0] == -1);
    assert(half2_fmax(half2{1, 5}, half2{2, NAN})[1] == 5 &&
           __builtin_ipu_f32v2max(v, float2{})[1] == 0);
    assert(ipu::clamp(v, float2{-1, 2})[0] == 2 && ipu::sum(half4{1, 2, 3, 4})[1] == 7);
    assert(ipu::andc(-3.f, -0.f) == 3 && __builtin_ipu_absadd(-1.f, -2.f) == 3);
    assert(((int2)__builtin_ipu_cmplt(v, float2{}))[1] == -1 && __builtin_ipu_isnan(NAN));

    __builtin_ipu_f32v2aop(float2{1, 2}, float2{3, 4}, 0);
    const float2 first = __builtin_ipu_f32v2gina(float2{}, 0),
                 second = __builtin_ipu_gina(float2{}, 0);
    assert(first[0] == 3 && first[1] == 6 && second[0] == 4 && second[1] == 8);

    typedef half Own __attribute__((vector_size(4)));
    Own own;
    own = {two, 1};
    assert((own + own)[0] == 4);
    const half relu = -two > 0 ? -two : 0;
    assert(relu == 0 && (two > 3 ? 0.5f : two > 1 ? *two : 1) == 2);
    return __builtin_ipu_is_worker_mode();
  }
};
