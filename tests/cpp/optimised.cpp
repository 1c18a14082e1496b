// Code whose bits an optimiser could change.
#include <algorithm>
#include <ipu_vector_math>
#include <poplar/Vertex.hpp>

using namespace poplar;

// Only a compiler that unrolls the loop knows the arguments.
template <class Function> void tabulate(float *&to, Function function) {
#pragma GCC unroll 16
  for (int i = 1; i <= 16; ++i) *to++ = function(i * 0.37f);
}

struct Optimised : Vertex {
  Input<Vector<float>> a, b;
  Output<Vector<float>> out;

  template <class Function> void each(float *&to, Function function) {
    float *__restrict row = std::exchange(to, to + a.size());
    for (unsigned i = 0; i < a.size(); ++i) row[i] = function(a[i], b[i]);
  }

  void compute() {
    float *to = &out[0];
    each(to, [](float x, float y) { return __builtin_ipu_max(x, y); });
    each(to, [](float x, float y) { return __builtin_ipu_clamp(x, {y, 1}); });
    each(to, [](float x, float y) { return std::max(x, y); });
    each(to, [](float x, float y) { return std::min(x, y); });
    each(to, [](float x, float y) { return std::fmax(x, y); });
    each(to, [](float x, float y) { return fminf(x, y); });
    each(to, [](float x, float y) { return std::pow(x, 2.f) + x * y; });
    each(to, [](float x, float) { return powf(std::abs(x), 0.5f); });
    each(to, [](float x, float) {
      float unwritten[2];
      unwritten[x > 0] = 1;
      return unwritten[0];
    });
    tabulate(to, [](float x) { return std::tanh(x); });
    tabulate(to, [](float x) { return expm1f(x); });
    tabulate(to, [](float x) { return std::tgamma(x); });
    tabulate(to, [](float x) { return __builtin_log10f(x); });
    while (to < out.end()) *to++ = 0;
  }
};
