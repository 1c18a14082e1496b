// Plain C++ that looks like what tilesim rewrites. The host's compiler takes it as it is, so it
// must compile under tilesim too, with no warning, and keep its meaning.
#include <array>
#include <bitset>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <new>
#include <tuple>
#include <utility>

#ifdef __POPC__
#include <poplar/Vertex.hpp>
#else
namespace poplar {
struct Vertex {};
}  // namespace poplar
#endif

// clang-format off

// Functions named `compute` that are not a vertex's.
struct Base {};
struct Static : Base { static void compute(float *x) { *x *= 2; } };
struct Later : Base { static bool compute(); friend void compute(Later) {} };
bool Later::compute() { return true; }
struct Aliased : Base { float sum; auto compute(float *to) { sum = 1; *to = 2; return sum; } };
namespace inner { int compute(int x) { return x; } }
namespace alias = inner;
int computed = alias::compute(3);

// The names of attributes and functions, in other roles.
constexpr int vector_size = 2;
using Pair = std::array<int, vector_size>;
typedef int Row[vector_size];
int target(const char *name) { return name[0]; }
struct Log { int printf(int x) { return x; } };
__attribute__((format(printf, 1, 2))) inline void note(const char *, ...) {}
int (*const print)(const char *, ...) = std::printf;
typedef int __attribute__((vector_size(8))) First, Second;
int renamed() asm("elsewhere");
int renamed() { return 4; }

// Classes with bases, in unusual places.
template <int N> struct Number {};
template <int N = int{3}> struct Braced : Number<N> {};
template <bool B = (1 > 2), int N = 1 << 2> struct Shifted : Number<N> {};
template <> struct Shifted<true, 8 / 2> final : Number<(2 >= 1)> {};
template struct Shifted<false, sizeof(long long)>;
struct Outer { struct Inner; };
struct Outer::Inner : Number<int{1}> {} first, *second = &first;
typedef struct Tagged : Base {} Untagged;
struct : Base {} nameless;
enum class Small : long { one = 1L };
struct Base operator<(Base, Base) { return {}; }
struct Base make() { struct Local : Base {}; return Local{}; }
namespace { struct alignas(8) Hidden : private Base {}; }
extern "C" { struct Linked : Base {}; }
int Shadowed(); struct Shadowed : Base {};

// Where `long` and `size_t` meet the language and the library.
struct Placed { void *operator new(size_t, void *at) { return at; } long bits : sizeof(int); };
constexpr size_t operator""_size(const char *, size_t size) { return size; }
constexpr long double operator""_L(long double x) { return x; }
template <size_t... I> constexpr long sum(std::index_sequence<I...>) { return (sizeof...(I) + ... + I); }
template <std::size_t N> size_t ones(std::bitset<N> bits) { return bits.count(); }
using std::size_t;
namespace own { typedef short size_t; }

// A file that mentions a half, with infinities that never become one.
constexpr float half_of(float x) { return x / 2; }
template <class T> struct Box { T x; Box(T value) : x(value) {} };
struct Limit { static float infinity(); };
float Limit::infinity() { return HUGE_VALF; }

struct Flags { unsigned a : 2 > 1 ? 3 : 4, b : 3; };

struct Valid : poplar::Vertex {
  static void compute(int &) {}
  bool compute();
};

bool Valid::compute() {
  float x = 1;
  Static::compute(&x);
  Aliased aliased;
  assert(x == 2 && Later::compute() && aliased.compute(&aliased.sum) == 2 && computed == 3);

  extern int declared() asm("elsewhere");
  assert(Pair().size() == 2 && (target("worker")) == 'w' && Log().printf(1) == 1);
  assert(declared() == 4 && sizeof(Second) == 8);
  if (x > 0) asm volatile(""); else __asm__("" ::);

  assert("abc"_size == 3 && 1.5_L == 1.5L && sum(std::make_index_sequence<3>()) == 6);
  assert(ones(std::bitset<4>(5)) == 2 && sizeof(own::size_t) == 2 && sizeof sizeof x >= 4);
  int *none = 0L, three[3];
  assert(!none && sizeof(three)[0] == 4 && std::max(three + 2 - three, 1L) == 2);
  assert(std::min<int64_t>(INT64_MAX, 0x1'0000'0000L) == 1LL << 32 && long(.5e1) == 5l);

  const float values[] = {INFINITY, -INFINITY};
  assert(std::isinf(INFINITY) && std::min(x, INFINITY) == 2 && half_of(INFINITY) == values[0]);
  assert((x) - INFINITY == values[1] && Box<double>(-HUGE_VAL).x < 0 && Limit::infinity() > 0);

  Flags flags{};
  (x > 0 ? three[0] : three[1]) = flags.a = 5;
  const char *name = x < 0 ? "a?b:c" : 0;
  switch (flags.a) { case true ? 5 : 6: break; default: return false; }
  return !name && (flags.b ?: 2) == 2;
}
// clang-format on

#ifndef __POPC__
int main() { return !Valid().compute(); }
#endif
