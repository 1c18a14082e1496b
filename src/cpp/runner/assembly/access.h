// A load or a store at a tile address.
#pragma once

#include "tracked.h"

// Stops at what a tile would not survive.
static void validate(u32 address, unsigned size, bool stores) {
  const Segment *segment = segment_at(address);
  if (!segment && (address < TILE_BEGIN || address >= space->tile_end)) {
    const char *verb = stores ? "store to" : "load from";
    if (address - private_begin + private_stride < private_bytes + private_stride) {
      fail(Event::Failed, "a %s %#x is outside the %u bytes of stack and the %u of scratch space",
           verb, address, stack_bytes, scratch_bytes);
    }
    // Just off a local or a global variable of C++ is as just off a field.
    const bool is_lent = address >= lent_begin && address < space->free + FIELD_GAP;
    if (!is_lent) fail(Event::Failed, "a %s %#x is outside the tile's memory", verb, address);
  }
  if (address % size) {
    Record record = record_of(Event::Unaligned);
    record.address = record.lowest = record.highest = host_pointer(address);
    record.size = size;
    record.detail = address;
    record.count = 1;
    stop(record);
  }
  if (size == sizeof(Quad) && address >= TILE_BEGIN && address < INTERLEAVED_BEGIN) {
    fail(Event::Failed,
         "a 128-bit load reads a field that is not declared to be in interleaved "
         "memory, and a chip can read so much at once only there");
  }
  if (stores && segment && segment->is_read_only)
    fail(Event::Failed, "a store to %#x is into the code or its constants", address);
}

// `given` is `address` as the instruction has it, which may be the host's.
static void open_port(Port &port, const Segment &segment, u32 given, u32 address, unsigned size) {
  u32 begin = (segment.begin + size - 1) / size * size;
  if (size == sizeof(Quad) && begin < INTERLEAVED_BEGIN) begin = address;
  if (!port.places) open_ports.add(&port);
  port.begin = begin + (given - address);
  port.places = (segment.begin + segment.size - begin) / size;
  port.host = segment.host + (begin - segment.begin);
}

// Bytes inside the tile that are no field's read as zeros, and stores to them vanish.
static void move_bytes(Port &port, u32 given, u8 *bytes, unsigned size, bool stores) {
  const u32 address = translated(given);
  validate(address, size, stores);
  const Segment *segment = segment_at(address);
  const bool is_whole = segment && segment->holds(address + size - 1);
  if (is_whole) open_port(port, *segment, given, address, size);
  for (unsigned byte = 0; byte < size; ++byte) {
    if (!is_whole) segment = segment_at(address + byte);
    u8 nowhere = 0, &own = segment ? segment->host[address + byte - segment->begin] : nowhere;
    if (stores) own = bytes[byte];
    else bytes[byte] = own;
  }
}

NEVER_INLINE void access_slowly(const Registers &r, Op &op, unsigned port, u32 given, void *bytes,
                                unsigned size, bool stores, unsigned slot) {
  if (!is_checked()) return move_bytes(op.ports[port], given, (u8 *)bytes, size, stores);
  Transfer &transfer = transfers[port];
  static u32 real_addresses[3];
  if (r.is_twin) {
    const u32 address = given - real_addresses[port] + transfer.address;
    if (stores) return store_tracked(transfer, address, (u8 *)bytes, size, slot);
    return load_twin(transfer, address, (u8 *)bytes, size, slot);
  }
  transfer.address = translated(real_addresses[port] = given);
  validate(transfer.address, size, stores);
  if (stores) memcpy(transfer.bytes, bytes, size);
  else load_tracked(transfer, (u8 *)bytes, size, slot);
}

// Rotating puts a misaligned address far outside the port.
template <class T> ALWAYS_INLINE bool reaches(const Port &port, u32 address) {
  constexpr unsigned shift = __builtin_ctz(sizeof(T));
  const u32 offset = address - port.begin;
  return __builtin_expect((offset >> shift | offset << (32 - shift) % 32) < port.places, 1);
}

// `port` tells an instruction's accesses apart. `slot` is where the value is going.
template <class T>
ALWAYS_INLINE T load(const Registers &r, Op &op, unsigned port, u32 address, unsigned slot) {
  const Port &own = op.ports[port];
  if (reaches<T>(own, address)) return *(const T *)(own.host + (address - own.begin));
  T value;
  access_slowly(r, op, port, address, &value, sizeof value, false, slot);
  return value;
}

template <class T> ALWAYS_INLINE void store(const Registers &r, Op &op, unsigned port, u32 address,
                                            const Operand &source) {
  const Port &own = op.ports[port];
  if (reaches<T>(own, address)) {
    *(T *)(own.host + (address - own.begin)) = read<T>(r, source);
    return;
  }
  T value = read<T>(r, source);
  access_slowly(r, op, port, address, &value, sizeof value, true, source.from);
}
