// A vertex's tile addresses, as segments that each lie over the host's memory. Nothing is copied,
// so C++ and assembly see one memory.
//
// From the lowest on come the image, the stacks, the fields and state that tilesim lists, and the
// host memory that inline assembly has been given pointers into.
#pragma once

#include "context.h"

struct Segment {
  u32 begin, size;
  u8 *host;
  bool is_read_only;

  bool holds(u32 address) const { return address - begin < size; }
};

// Each context's stack, and above it a worker's scratch space.
constexpr u32 stack_bytes = 4096, scratch_bytes = 256, private_stride = 0x1800;
constexpr u32 private_begin = IMAGE_END + 0x800, private_bytes = (workers + 1) * private_stride;
static_assert(private_begin + private_bytes <= TILE_BEGIN);
// Below the arena, where tilesim expects local variables.
static u8 *const private_memory = (u8 *)stacks_base;

constexpr u32 stack_top(unsigned of) { return private_begin + of * private_stride + stack_bytes; }

// Only 21 bits of an address survive `tapack`, and any of the host's has more.
constexpr u32 address_mask = (1 << 21) - 1, lent_begin = 1 << 20;

struct Space {
  List<Segment> segments;
  unsigned field_count;
  u32 tile_end;     // No access between `TILE_BEGIN` and here stops the tile.
  size_t last_hit;  // The segment that a host pointer was last found in.
  u32 free;         // The first address that is left for the host's memory.
};

// The image's constant part, and then its variables.
constexpr unsigned image_segments = 2, first_field = image_segments + workers + 1;

// Vertices of one worker each can be under way together.
static Space spaces[workers], *space;
static List<Port *> open_ports;

static void close_ports() {
  for (Port *port : open_ports) port->places = 0;
  open_ports.count = 0;
}

static void enter_space(Space &next) {
  if (space != &next) close_ports();
  space = &next;
}

// Makes `space` that of the running job.
static void lay_out() {
  close_ports();
  List<Segment> &segments = space->segments;
  segments.count = 0;
  for (unsigned i = 0; i < image_segments; ++i) segments.add({});
  for (unsigned of = 0; of <= workers; ++of) {
    const u32 size = stack_bytes + (of == SUPERVISOR ? 0 : scratch_bytes);
    segments.add({stack_top(of) - stack_bytes, size, private_memory + of * private_stride});
  }
  space->tile_end = TILE_END;
  const Mapping *mappings = table<Mapping>(job->mappings);
  for (const Mapping *field = mappings; field < mappings + job->mapping_count; ++field) {
    segments.add({u32(field->address), u32(field->size), (u8 *)field->host});
    const u32 end = field->address + field->size + FIELD_GAP;
    if (end > space->tile_end) space->tile_end = end;
  }
  space->field_count = job->mapping_count;
  space->last_hit = first_field;
  space->free = space->tile_end > lent_begin ? space->tile_end : lent_begin;
}

// The first segment that begins past `address`.
static const Segment *segment_after(u32 address) {
  const Segment *low = space->segments.begin(), *high = space->segments.end();
  while (low < high) {
    const Segment *middle = low + (high - low) / 2;
    if (middle->begin <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static const Segment *segment_at(u32 address) {
  // A checked run asks for every word, and a loop goes between a few fields.
  static size_t recent[4], oldest;
  const List<Segment> &segments = space->segments;
  for (const size_t position : recent) {
    if (position < segments.count && segments[position].holds(address)) return &segments[position];
  }
  const Segment *after = segment_after(address);
  if (after == segments.begin() || !after[-1].holds(address)) return nullptr;
  recent[oldest++ % 4] = after - 1 - segments.begin();
  return after - 1;
}

// The segment that an address between them was meant for, or null if the vertex has no field.
static const Segment *nearest_segment(u32 address) {
  const Segment *first = space->segments.begin() + first_field, *after = segment_after(address);
  if (after <= first) return first < space->segments.end() ? first : nullptr;
  const Segment *before = after - 1;
  if (before->holds(address) || after == space->segments.end()) return before;
  // Running off the end is far commoner than starting too early.
  const u32 overrun = address - before->begin - before->size;
  return 2 * (after->begin - address) < overrun ? after : before;
}

// Gives a segment to as much of the host's memory around `pointer` as its object may take.
static const Segment &lend(u64 pointer) {
  // How far a pointer into memory of unknown extent can reach.
  constexpr u64 behind = 16 << 10, ahead = 256 << 10;
  u64 begin = pointer - behind, end = pointer + ahead;
  const auto keep_inside = [&](u64 low, u64 high) {
    if (pointer < low || pointer > high) return;
    if (begin < low) begin = low;
    if (end > high) end = high;
  };
  keep_inside(ARENA_BASE, ARENA_BASE + request.arena_size);
  for (const Library *library = libraries; library < libraries + library_count; ++library) {
    if (pointer - library->globals <= library->globals_size)
      begin = library->globals, end = library->end;
    else keep_inside(library->base, library->globals);
  }
  for (unsigned i = 0; i < workers; ++i) {
    if (pointer - stack_of(i) < stack_size) end = stack_of(i) + stack_size;
  }
  // The addresses agree in their low bits, since code tests those for alignment.
  const u32 address = (space->free + FIELD_GAP + 255) / 256 * 256 + begin % 256;
  if (address + end - begin > address_mask) {
    fail(Event::Refused, "assembly with pointers into more memory than tile addresses cover");
  }
  space->free = address + (end - begin);
  return space->segments[space->segments.add({address, u32(end - begin), (u8 *)begin})];
}

// The tile address of a host pointer. One that is just off a field keeps its distance from it.
static u32 tile_address(u64 pointer) {
  if (pointer <= address_mask) return pointer;
  const Segment *fields = space->segments.begin() + first_field;
  const Segment *lent = fields + space->field_count, *nearest = nullptr;
  // A loop over many rows is in the same field as before, or in the next.
  for (size_t at = space->last_hit; at < space->last_hit + 2 && fields + (at - first_field) < lent;
       ++at) {
    const Segment &field = space->segments[at];
    if (pointer - u64(field.host) >= field.size) continue;
    space->last_hit = at;
    return field.begin + (pointer - u64(field.host));
  }
  u64 least = FIELD_GAP / 2;
  for (const Segment *segment = fields; segment < space->segments.end(); ++segment) {
    if (segment == lent && nearest) break;
    const u64 begin = u64(segment->host), end = begin + segment->size;
    if (pointer >= begin && pointer < end) {
      if (segment < lent) space->last_hit = segment - space->segments.begin();
      return segment->begin + (pointer - begin);
    }
    const u64 distance = pointer < begin ? begin - pointer : pointer - end;
    if (distance < least && (segment < lent || !distance)) least = distance, nearest = segment;
  }
  if (!nearest) nearest = &lend(pointer);
  return nearest->begin + (pointer - u64(nearest->host));
}

// A pointer that C++ cast to an integer reaches inline assembly as the host's address.
static u32 translated(u32 address) {
  const bool is_hosts = address >= stacks_base && address < ARENA_BASE + request.arena_size;
  return is_inline && is_hosts ? tile_address(address) : address;
}

// The reverse of `tile_address`.
static u64 host_pointer(u32 address) {
  const Segment *segment = segment_at(address);
  if (!segment && address >= TILE_BEGIN && address <= address_mask)
    segment = nearest_segment(address);
  return segment ? u64(segment->host) + int32_t(address - segment->begin) : address;
}
