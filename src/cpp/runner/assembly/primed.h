// A pipelined loop may store before it has a result, and store to the same word again once it has.
// So a worker's marked store is a finding only if the word is loaded, or keeps the value: until the
// worker's code ends, or until it has made more such stores than a pipeline is deep.
#pragma once

#include "marks.h"

struct PrimingStore {
  u64 word;  // The host's address.
  Op *op;
  Origin origin;
};

// Those of one worker, the oldest first.
struct PrimingStores {
  PrimingStore stores[32];
  unsigned count;

  void remove(unsigned position) {
    for (--count; position < count; ++position) stores[position] = stores[position + 1];
  }

  void report(unsigned position) {
    Op *const now = std::exchange(issuing, stores[position].op);
    report_use(stores[position].origin);
    issuing = now;
    remove(position);
  }

  unsigned position_of(u64 host) const {
    unsigned position = 0;
    while (position < count && stores[position].word != host / 4 * 4) ++position;
    return position;
  }

  void add(u64 word, const Origin &origin) {
    if (count == std::extent_v<decltype(stores)>) report(0);
    stores[count++] = {word, issuing, origin};
  }

  void replace(u64 word) {
    if (const unsigned position = position_of(word); position < count) remove(position);
  }

  void use(u64 host) {
    if (const unsigned position = position_of(host); position < count) report(position);
  }

  void end() {
    while (count) report(0);
  }
};

static PrimingStores priming_stores[workers + 1];

static PrimingStores &own_priming_stores() { return priming_stores[id_of(*context)]; }
