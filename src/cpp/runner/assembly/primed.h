// A pipelined loop may store before it has a result, and store to the same word again once it has.
// So a marked word keeps its mark in the field, and is a finding only if the assembly leaves it
// there.
#pragma once

#include "marks.h"

struct Primed {
  u64 word;   // The host's address.
  u32 marks;  // The bits in which the twin's word differs. 0 once it has been overwritten.
  unsigned worker;
  Op *op;
  Origin origin;
};

// In the order of their first stores.
static List<Primed> primed;
// A hash table of positions among those, counted from 1. Its size is a power of two.
static u32 *primed_table;
static size_t primed_table_size;

static u32 &primed_entry(u64 word) {
  for (size_t at = word * 0x9e3779b97f4a7c15 >> 32;; ++at) {
    u32 &entry = primed_table[at & (primed_table_size - 1)];
    if (!entry || primed[entry - 1].word == word) return entry;
  }
}

static Primed *primed_at(u64 word) {
  const u32 position = primed.count ? primed_entry(word) : 0;
  return position ? &primed[position - 1] : nullptr;
}

// Notes a store of a whole word of a field.
static void prime(u64 word, u32 marks, const Origin &origin) {
  const Primed store{word, marks, worker, issuing, origin};
  if (Primed *known = primed_at(word)) {
    *known = store;
    return;
  }
  if (!marks) return;
  if (2 * primed.count >= primed_table_size) {
    free(primed_table);
    primed_table_size = primed_table_size ? 2 * primed_table_size : 64;
    primed_table = (u32 *)allocated(calloc(primed_table_size, sizeof(u32)));
    for (size_t i = 0; i < primed.count; ++i) primed_entry(primed[i].word) = i + 1;
  }
  u32 &entry = primed_entry(word);
  entry = primed.add(store) + 1;
}

// At the end of a vertex, or of an `asm` statement.
static void report_primed() {
  if (!primed.count) return;
  Op *const last = issuing;
  const unsigned running = worker;
  for (const Primed &store : primed) {
    issuing = store.op, worker = store.worker;
    if (store.marks) report_use(store.origin);
  }
  issuing = last, worker = running;
  free(std::exchange(primed_table, nullptr));
  primed.count = primed_table_size = 0;
}
