// Loads of assembly that race with a store, but whose values may never be used. interpreter.h says
// what becomes of them.
#pragma once

#include "memory.h"

struct Suspect {
  u64 turn;  // Of the load, counted from the vertex's first.
  u64 word;
  u32 bytes;
  u32 writer, store_code;
};
static List<Suspect> suspects;

static bool is_before(const Suspect &suspect, u64 turn, u64 word) {
  return suspect.turn < turn || (suspect.turn == turn && suspect.word < word);
}

// Leaves one for each load, with the bytes of all.
static void sort_suspects() {
  qsort(suspects.items, suspects.count, sizeof(Suspect), [](const void *first, const void *second) {
    const Suspect &a = *(const Suspect *)first, &b = *(const Suspect *)second;
    const int order = is_before(b, a.turn, a.word) - is_before(a, b.turn, b.word);
    return order ? order : int(a.writer - b.writer);
  });
  size_t kept = 0;
  for (const Suspect &next : suspects) {
    if (!kept || is_before(suspects[kept - 1], next.turn, next.word)) suspects[kept++] = next;
    else suspects[kept - 1].bytes |= next.bytes;
  }
  suspects.count = kept;
}

static const Suspect *find_suspect(u64 turn, u64 word) {
  const Suspect *low = suspects.begin(), *high = suspects.end();
  while (low < high) {
    const Suspect *middle = low + (high - low) / 2;
    if (is_before(*middle, turn, word)) low = middle + 1;
    else high = middle;
  }
  return low < suspects.end() && low->turn == turn && low->word == word ? low : nullptr;
}
