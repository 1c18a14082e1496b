// The instructions that load and store.
#pragma once

#include "access.h"

// What a load of a `T` leaves in its register.
template <class T> struct Extended {
  using Loaded = T;
  static auto of(T value) {
    if constexpr (sizeof(T) < sizeof(u32)) return u32(value);
    else return value;
  }
};
template <class T> struct Broadcast {
  using Loaded = T;
  static u32 of(T value) { return value * (~0u / T(~0u)); }
};

// ld d, base, delta, offset
template <class Form> static void load_at(Registers &r, Op &op) {
  using T = typename Form::Loaded;
  const u32 address = word(r, op, 1) + word(r, op, 2) + word(r, op, 3) * sizeof(T);
  write(r, op.operands[0], Form::of(load<T>(r, op, 0, address, op.operands[0].to)));
}

// ldstep d, base, delta+=, stride
template <class Form> static void load_and_step(Registers &r, Op &op) {
  using T = typename Form::Loaded;
  const u32 delta = word(r, op, 2);
  const T value = load<T>(r, op, 0, word(r, op, 1) + delta, op.operands[0].to);
  write<u32>(r, op.operands[2], delta + word(r, op, 3) * sizeof(T));
  write(r, op.operands[0], Form::of(value));
}

// ldd16 d, pointer++, base, delta@
template <class Form> static void load_by_delta(Registers &r, Op &op) {
  using T = typename Form::Loaded;
  const u32 pointer = word(r, op, 1), address = word(r, op, 2) + u16(word(r, op, 3));
  const T value = load<T>(r, op, 0, address, op.operands[0].to);
  write<u32>(r, op.operands[3], load<u16>(r, op, 1, pointer, op.operands[3].to));
  write<u32>(r, op.operands[1], pointer + sizeof(u16));
  write(r, op.operands[0], Form::of(value));
}

template <class T> static void store_at(Registers &r, Op &op) {
  const u32 address = word(r, op, 1) + word(r, op, 2) + word(r, op, 3) * sizeof(T);
  store<T>(r, op, 0, address, op.operands[0]);
}

template <class T> static void store_and_step(Registers &r, Op &op) {
  const u32 delta = word(r, op, 2);
  store<T>(r, op, 0, word(r, op, 1) + delta, op.operands[0]);
  write<u32>(r, op.operands[2], delta + word(r, op, 3) * sizeof(T));
}

// stm32 s, base, offset
static void store_main(Registers &r, Op &op) {
  store<u32>(r, op, 0, word(r, op, 1) + word(r, op, 2) * sizeof(u32), op.operands[0]);
}

// stm32step s, base+=, stride
static void store_main_and_step(Registers &r, Op &op) {
  const u32 base = word(r, op, 1);
  store<u32>(r, op, 0, base, op.operands[0]);
  write<u32>(r, op.operands[1], base + word(r, op, 2) * sizeof(u32));
}

// Three addresses of 21 bits in a pair of registers. The third has 11 bits above the first, and the
// rest above the second.
struct Packed {
  u32 addresses[3];

  static Packed of(Pair pair) {
    const u32 low = pair, high = pair >> 32;
    return {
        {low & address_mask, high & address_mask, (low >> 21 | high >> 21 << 11) & address_mask}};
  }

  Pair pair() const {
    const u32 third = addresses[2] & address_mask;
    return ((addresses[0] & address_mask) | third << 21) |
           Pair((addresses[1] & address_mask) | third >> 11 << 21) << 32;
  }
};

static void pack_addresses(Registers &r, Op &op) {
  const Packed packed{
      {translated(word(r, op, 1)), translated(word(r, op, 2)), translated(word(r, op, 3))}};
  write(r, op.operands[0], packed.pair());
}

// The bytes by which two bits of a paced instruction's last operand move an address.
ALWAYS_INLINE u32 paced_step(u32 strides, u32 bits) {
  bits &= 3;
  return bits ? int32_t(strides << (32 - 10 * bits)) >> 22 << 3 : sizeof(Pair);
}

// An instruction whose last three operands are packed addresses, strides and the bits that choose
// among them. Loads use the first two addresses, and a store the third.
template <unsigned Loads, bool Stores> struct Paced {
  static constexpr unsigned pair = Loads ? 2 : 1;  // The position of the addresses.
  static constexpr unsigned load_count = Loads, accesses = Loads + Stores;

  // Which of the packed addresses an access uses.
  static constexpr unsigned address_of(unsigned access) { return access < Loads ? access : 2; }

  // Where a load goes: `ld2x64pace` has two pairs, and `ld2xst64pace` one quad.
  static unsigned slot_of(const Op &op, unsigned load) {
    return Stores ? op.operands[0].to + 2 * load : op.operands[load].to;
  }

  static const Operand &source(const Op &op) { return op.operands[pair - 1]; }

  static u32 step(const Registers &r, const Op &op, unsigned access) {
    return paced_step(word(r, op, pair + 1), word(r, op, pair + 2) >> 2 * access);
  }

  static void run(Registers &r, Op &op) {
    Packed packed = Packed::of(read<Pair>(r, op.operands[pair]));
    Pair values[2];
    for (unsigned i = 0; i < Loads; ++i)
      values[i] = load<Pair>(r, op, i, packed.addresses[i], slot_of(op, i));
    if (Stores) store<Pair>(r, op, 2, packed.addresses[2], source(op));
    for (unsigned i = 0; i < accesses; ++i) packed.addresses[address_of(i)] += step(r, op, i);
    write(r, op.operands[pair], packed.pair());
    for (unsigned i = 0; i < Loads; ++i) memcpy(r.slots + slot_of(op, i), values + i, sizeof(Pair));
  }
};

// ld64putcs and ld128putcs
template <class T> static void load_weights(Registers &r, Op &op) {
  constexpr unsigned count = sizeof(T) / sizeof(Pair);
  const u32 index = word(r, op, 0);
  if (index > 64 - count) fail(Event::Failed, "a tile has no weight word %u", index + count - 1);
  const T value = load<T>(r, op, 0, r.weights_address, SINK_SLOT);
  r.weights_address += sizeof value;
  memcpy((r.is_twin ? twin_weights : resident->weights) + index, &value, sizeof value);
  if (!r.is_twin) return;
  const u32 *real = (u32 *)(resident->weights + index), *twins = (u32 *)(twin_weights + index);
  for (unsigned i = 0; i < loaded_count; ++i) {
    if (real[i] != twins[i]) has_weight_marks = true, weights_origin = loaded_words[i].origin;
  }
}
