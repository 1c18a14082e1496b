// Arithmetic that is a trap on one host and only a flag on another, and results that differ between
// hosts. Each vertex computes on one line and stores on another.
#include <climits>
#include <cmath>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T> struct Operands : Vertex {
  T a, b;
  Output<Vector<T>> out;
  void keep(T result) { out[0] = result; }
};

#define CASE(Name, T, ...)                \
  struct Name : Operands<T> {             \
    void compute() { keep(__VA_ARGS__); } \
  };

CASE(Quotient, int, a / b)
CASE(Remainder, int, a % b)
CASE(Unsigned, int, unsigned(a) / unsigned(b))
CASE(Long, int, (long long)a / ((long long)b << 32))
CASE(Lane, int, (int2{1, a} / int2{1, b})[1])
CASE(Guarded, int, b == 0 || (a == INT_MIN && b == -1) ? 7 : a / b)
CASE(Wraps, int, -a + (a - b) * b)

CASE(Sum, float, a + b)
CASE(Product, float, (a * b))
CASE(Ratio, float, a / b)
CASE(Root, float, std::sqrt(a))
CASE(Exponential, float, std::exp(a))
CASE(Logarithm, float, std::log(a))
CASE(Narrowed, float, double(a) * b * 1.1)
CASE(Whole, float, int(a))
CASE(GuardedRatio, float, b != 0 ? a / b : 7)

struct Loop : Operands<float> {
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i) out[i] = a * (int(i) - 13);  // Loop
  }
};

#define TEN(x) x x x x x x x x x x

// The branch over these sums must still reach, however the build lengthens them.
struct Far : Operands<float> {
  unsigned bits;
  void compute() {
    float sum = 0;
    if (bits & 4) {
      TEN(TEN(TEN(sum = sum + a + b;)))
    }
    keep(sum);
  }
};

struct SwitchesOn : Operands<float> {
  void compute() {
    __builtin_ipu_uput(CSR_W_FP_CTL__OFLO__MASK << CSR_W_FP_CTL__OFLO__SHIFT,
                       CSR_W_FP_CTL__INDEX & 0xff);
    keep(a * b);
  }
};
