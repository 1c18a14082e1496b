// How C++ values reach the registers of an `asm` statement, and come back.
#include <poplar/Vertex.hpp>

using namespace poplar;

enum class Colour : unsigned char { red = 3 };

template <int N> int plus(int x) {
  asm("add %0, %0, %1 * 2" : "+r"(x) : "i"(N));
  return x;
}

template <class T> T copied(T x) {
  T y;
  asm("mov %[to], %[from]" : [to] "=&r"(y) : [from] "r"(x));
  return y;
}

template <class A, class B> constexpr int second(A, B b) { return b; }

struct Types : Vertex {
  Input<unsigned> one;

  void compute() {
    assert(plus<3>(1) == 7 && plus<-4>(1) == -7);
    assert(copied(true) && copied(Colour::red) == Colour::red && copied<short>(-2) == -2);
    assert(copied(1.5f) == 1.5f && copied(half(2.5f)) == 2.5f && copied(half2{1, 2}).y == 2);
    assert(copied(half4{1, 2, 3, 4}).w == 4 && copied(float2{1, 2}).y == 2);
    long long packed;
    asm("tapack %0, %1, %2, $mzero" : "=r"(packed) : "r"(2), "r"(1));
    assert(packed == 0x100000002);

    // A narrow integer is extended, and a distance between pointers has 32 bits.
    int numbers[4] = {10, 11, 12, 13}, sum;
    asm("add %0, %1, %2" : "=r"(sum) : "r"((signed char)-5), "r"(numbers - &numbers[3]));
    assert(sum == -8);

    // An operand is any expression, and is evaluated once.
    int *next = numbers;
    half2 h = {1, 2};
    asm volatile(
        "add %0, %0, %2\n\t"
        "f16v2add %1, %1, %1"
        : "+r"(*next++), "+r"(h.y)
        : "r"(second<int, int>(1, *one ? 5 : 6)));
    assert(numbers[0] == 15 && next == numbers + 1 && h.x == 1 && h.y == 4);

    int same;
    asm("" : "=r"(same) : "0"(sum));
    asm("shl %[x], %[x], 1" : [x] "=r"(sum) : "[x]"(21));
    assert(same == -8 && sum == 42);

    // A change to an input is dropped.
    asm volatile("setzi %0, 1" : : "r"(sum));
    assert(sum == 42);
  }
};

struct Pins : Vertex {
  Input<unsigned> one;

  void compute() {
    unsigned result;
    {
      register unsigned x asm("$m2") = 20 * *one;
      register float2 y asm("$a2:3") = {1, 2};
      register unsigned bits asm("$a0") = 9;
      asm("atom $m3, $a0; add $m2, $m2, $m3; f32add $a3, $a3, $a2"
          : "+r"(x), "+r"(y)
          : "r"(bits)
          : "$m3");
      assert(x == 29 && y.y == 3);
    }
    // This `x` is another variable.
    const unsigned x = 5;
    asm("setzi $m2, 0; add %0, %1, 1" : "=r"(result) : "r"(x) : "$m2");
    assert(result == 6);
  }
};

struct Registers : Vertex {
  Input<unsigned> one;

  void compute() {
    assert((__builtin_ipu_get(CSR_W_WSR__INDEX) & 7) == __builtin_ipu_get_worker_id());

    constexpr unsigned tas = CSR_W_TAS__INDEX & CSR_UPPER_MASK;
    __builtin_ipu_uputf(3, tas);
    assert(__builtin_ipu_ugetf(tas) == 3 && __builtin_ipu_uget(tas) == 0x40400000);
    __builtin_ipu_f32v2axpy(float2{1, 2}, float2{10, 20});
    float2 held;
    asm volatile("f32v2gina %0, $azeros, 0" : "=r"(held));
    assert(held.x == 31 && held.y == 62);

    // The mode changes for C++ too, and between the turns of one loop.
    constexpr unsigned control = CSR_W_FP_CTL__INDEX & CSR_UPPER_MASK;
    unsigned rounded_up[2] = {};
    for (unsigned i = 0; i < 400; ++i) {
      __builtin_ipu_uput(i % 2 << CSR_W_FP_CTL__ESR__SHIFT, control);
      rounded_up[i % 2] += half(2048.5f * *one) == 2050.f;
    }
    assert(rounded_up[0] == 0 && rounded_up[1] > 25 && rounded_up[1] < 75);
    __builtin_ipu_uput(1 << CSR_W_FP_CTL__NANOO__SHIFT, control);
    assert(std::isnan(half(1e6f * *one)));

    const float2 from[2] = {{1, 2}, {3, 4}};
    float2 to = {}, loaded;
    uint2 packed = __builtin_ipu_tapack(&from[1], nullptr, &to);
    asm volatile("ldst64pace %0, %2, %1+=, $mzero, 0"
                 : "=r"(loaded), "+r"(packed)
                 : "r"(held)
                 : "memory");
    assert(loaded.y == 4 && to.y == 62);
  }
};

// One statement chooses what a macro of another means.
template <bool Adds> int changed(int x) {
  asm volatile(".macro twice text:vararg; \\text; \\text; .endm");
  if constexpr (Adds) asm volatile(".macro change r  // A comment.\n add \\r, \\r, 3\n.endm" :::);
  else asm volatile(".macro change r; { mul \\r, \\r, 3; fnop }; .endm;" :::);
  asm volatile("twice change %0; .purgem change; .purgem twice" : "+r"(x));
  return x;
}

struct Macros : Vertex {
  Input<unsigned> one;

  void compute() {
    for (unsigned i = 0; i < 20; ++i) assert(changed<true>(1) == 7 && changed<false>(1) == 9);
    int x;
    asm(".macro change r; setzi \\r, 5; .endm; change %0; .purgem change" : "=r"(x));
    assert(x == 5);
  }
};

struct InMemory : Vertex {
  Input<unsigned> one;
  void compute() { asm("ld32 $m0, %0, 0" : : "m"(*one)); }
};

struct Jumps : Vertex {
  Input<unsigned> one;
  void compute() {
    asm goto("bri %l0" : : : : away);
  away:;
  }
};

struct Quarters : Vertex {
  Input<unsigned> one;
  void compute() { asm("f8v4tof16 $a0:1, $a0"); }
};

struct Flags : Vertex {
  Input<unsigned> one;
  void compute() { __builtin_ipu_f32v2aop(float2{}, float2{}, 4); }
};

struct Overflows : Vertex {
  Input<unsigned> one;
  void compute() {
    __builtin_ipu_uput(1 << CSR_W_FP_CTL__OFLO__SHIFT, CSR_W_FP_CTL__INDEX & CSR_UPPER_MASK);
    asm volatile("f16v2mul $azero, %0, %0" : : "r"(half2{1, 300}));
  }
};
