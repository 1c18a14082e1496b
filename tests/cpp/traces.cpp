// Plays the traces of tests/it/races.rs.
#include <poplar/Vertex.hpp>

using namespace poplar;

enum Action : unsigned { load, store, add, wait, fence };
enum Manner : unsigned { plain, fenced, volatile_access, atomic_access };

struct Op {
  unsigned worker, action, manner, size, address, value;
};

template <class T> T get(T *at, unsigned manner) {
  if (manner == atomic_access) return __atomic_load_n(at, __ATOMIC_ACQUIRE);
  if (manner == volatile_access) return *(volatile T *)at;
  return *at;
}

template <class T> T play(const Op &op, T *at) {
  // Every byte gets the value.
  const T value = T(0x0101010101010101ull * op.value);
  if (op.action == load) return get(at, op.manner);
  if (op.action == add) return __atomic_fetch_add(at, value, __ATOMIC_ACQ_REL);
  if (op.action == wait) {
    while (!get(at, op.manner)) {
      if (op.manner == plain) asm volatile("" ::: "memory");
    }
  } else if (op.manner == atomic_access) {
    __atomic_store_n(at, value, __ATOMIC_RELEASE);
  } else if (op.manner == volatile_access) {
    *(volatile T *)at = value;
  } else {
    *at = value;
  }
  return 0;
}

struct Trace : MultiVertex {
  Input<Vector<unsigned>> ops;
  InOut<Vector<unsigned char, VectorLayout::SPAN, 8>> memory;
  Output<Vector<unsigned>> sums;

  void compute(unsigned id) {
    unsigned sum = 0;
    for (const Op *op = (const Op *)ops.begin(); op < (const Op *)ops.end(); ++op) {
      if (op->worker != id) continue;
      unsigned char *at = &memory[op->address];
      if (op->action == fence) asm volatile("" ::: "memory");
      else if (op->size == 1) sum += play(*op, at);
      else if (op->size == 2) sum += play(*op, (uint16_t *)at);
      else if (op->size == 4) sum += play(*op, (uint32_t *)at);
      else sum += play(*op, (unsigned long long *)at) % 251;
    }
    sums[id] = sum;
  }
};
