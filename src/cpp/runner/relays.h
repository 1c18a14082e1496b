// Fills a tile's copies of fields just before its vertices run, and empties them just after.
// src/backend/cpp/relay.rs says why the runner does this.
#pragma once

#include "state.h"

// One side of a move: its address, and its strides.
struct Side {
  u64 address;
  const u64 *strides;
};

template <class CopyRow>
static void for_each_row(const u64 *lens, Side to, Side from, CopyRow copy) {
  for (u64 plane = 0; plane < lens[0]; ++plane) {
    char *target = (char *)(to.address + plane * to.strides[0]);
    const char *source = (const char *)(from.address + plane * from.strides[0]);
    const u64 rows = lens[1], target_stride = to.strides[1], source_stride = from.strides[1];
    for (u64 row = 0; row < rows; ++row)
      copy(target + row * target_stride, source + row * source_stride);
  }
}

template <size_t Size> static void move_elements(const u64 *lens, Side to, Side from) {
  const u64 columns = lens[2], target_stride = to.strides[2], source_stride = from.strides[2];
  if (columns == 1) {
    for_each_row(lens, to, from,
                 [](char *target, const char *source) { memcpy(target, source, Size); });
  } else if (target_stride == Size && source_stride == Size) {
    for_each_row(lens, to, from,
                 [=](char *target, const char *source) { memcpy(target, source, columns * Size); });
  } else {
    for_each_row(lens, to, from, [=](char *target, const char *source) {
      for (u64 i = 0; i < columns; ++i)
        memcpy(target + i * target_stride, source + i * source_stride, Size);
    });
  }
}

static void move(const RelayShape &shape, Side to, Side from) {
  switch (shape.element_size) {
    case 1: return move_elements<1>(shape.lens, to, from);
    case 2: return move_elements<2>(shape.lens, to, from);
    case 4: return move_elements<4>(shape.lens, to, from);
    default: return move_elements<8>(shape.lens, to, from);
  }
}

static void relay(const Job &job, bool is_going_back) {
  const Relay *relays = table<Relay>(job.relays);
  for (const Relay *next = relays; next < relays + job.relay_count; ++next) {
    const RelayShape &shape = table<RelayShape>(job.shapes)[next->shape];
    const Side source{next->source, shape.source_strides}, copy{next->copy, shape.copy_strides};
    if (!is_going_back) move(shape, copy, source);
    else if (shape.is_written) move(shape, source, copy);
  }
}
