// Workers that wait for each other.
#include <poplar/Vertex.hpp>

using namespace poplar;

// The last worker goes first, and each adds its digit to the same element.
struct Relay : MultiVertex {
  InOut<unsigned> digits;
  InOut<Vector<unsigned>> done;

  void compute(unsigned id) {
    volatile unsigned *flags = done.data();
    while (id < 5 && !flags[id + 1]) {
    }
    *digits = *digits * 10 + id;
    printf("passed\n");
    flags[id] = 1;
  }
};

// The flags order nothing here: every worker writes before it waits.
struct LateWait : MultiVertex {
  InOut<unsigned> digits;
  InOut<Vector<unsigned>> done;

  void compute(unsigned id) {
    volatile unsigned *flags = done.data();
    *digits = id;  // race
    flags[id] = 1;
    while (!flags[5]) {
    }
  }
};

volatile unsigned turn;

// Separate vertices of one tile overlap too.
struct Turn : Vertex {
  Output<unsigned> out;
  unsigned mine;

  void compute() {
    while (turn != mine) {
    }
    *out = 10 + turn++;
  }
};

// Old code keeps flags in an `Input`.
struct InputFlag : MultiVertex {
  InOut<unsigned> digits;
  Input<Vector<unsigned>> done;

  void compute(unsigned id) {
    volatile unsigned *flag = const_cast<unsigned *>(done.data());
    if (id == 5) *digits = 1, *flag = 1;
    while (!*flag) continue;
    if (id == 0) *digits += 1;
  }
};

// Three barriers. `round` counts from 1.
struct Flags {
  static inline volatile unsigned reached[6];

  static void wait(unsigned id, unsigned round) {
    reached[id] = round;
    for (unsigned other = 0; other < 6; ++other) {
      while (reached[other] < round) continue;
    }
  }
};

struct Counter {
  static inline unsigned arrivals;

  static void wait(unsigned, unsigned round) {
    __sync_fetch_and_add(&arrivals, 1);
    while (__atomic_load_n(&arrivals, __ATOMIC_ACQUIRE) < 6 * round) continue;
  }
};

struct Fences {
  static inline unsigned reached[6];

  static void wait(unsigned id, unsigned round) {
    asm volatile("" ::: "memory");
    reached[id] = round;
    for (unsigned other = 0; other < 6; ++other) {
      while (reached[other] < round) asm volatile("" ::: "memory");
    }
  }
};

template <class Barrier> struct Rotate : MultiVertex {
  InOut<Vector<unsigned>> out;

  void compute(unsigned id) {
    unsigned value = id;
    for (unsigned round = 1; round < 7; round += 2) {
      out[id] = value;
      Barrier::wait(id, round);
      value = out[(id + 1) % 6];
      Barrier::wait(id, round + 1);
    }
    out[id] = value;
  }
};
template struct Rotate<Flags>;
template struct Rotate<Counter>;
template struct Rotate<Fences>;

struct Triple {
  unsigned a, b, c;
};
Triple triple;
unsigned lock;
bool is_taken;

struct Atomics : MultiVertex {
  InOut<Vector<unsigned>> out;

  void compute(unsigned id) {
    constexpr int order = __ATOMIC_SEQ_CST;
    __atomic_fetch_add(&out[0], 1, order), __atomic_add_fetch(&out[0], 1, order);
    __sync_add_and_fetch(&out[0], 1);
    __atomic_fetch_sub(&out[1], 1, order), __atomic_sub_fetch(&out[1], 1, order);
    __sync_fetch_and_sub(&out[1], 1);
    __atomic_fetch_or(&out[2], 1 << id, order), __sync_or_and_fetch(&out[2], 1 << id);
    __atomic_xor_fetch(&out[3], 1 << id, order), __sync_fetch_and_and(&out[3], 63);
    __atomic_fetch_nand(&out[4], ~0u, order);
    __atomic_exchange_n(&out[5], id, order), __atomic_store_n(&out[5], 0, order);

    unsigned seen = 0;
    while (!__atomic_compare_exchange_n(&out[6], &seen, seen + 1, true, order, order)) continue;
    for (seen = 0; !__sync_bool_compare_and_swap(&out[7], seen, seen + 1);) ++seen;

    while (__sync_lock_test_and_set(&lock, 1)) continue;
    out[8] += 2;
    __sync_lock_release(&lock);
    while (__atomic_test_and_set(&is_taken, order)) __sync_synchronize();
    out[9] += 1;
    __atomic_clear(&is_taken, order);

    Triple old, next;
    __atomic_load(&triple, &old, order);
    do next = {old.a + 1, 0, old.c + 1};
    while (!__atomic_compare_exchange(&triple, &old, &next, false, order, order));
    if (next.a == 6) out[10] = next.a, out[11] = next.c;
  }
};

struct Noise : Vertex {
  Output<Vector<int>> out;

  void compute() { out[0] = rand(), out[1] = lrand48(); }
};
