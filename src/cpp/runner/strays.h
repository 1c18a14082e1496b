// Lets a checked vertex go on after an access just outside its fields, as a chip would.
//
// Such a load must give zeros and such a store must harm nothing, but the bytes may be another
// tile's, which another runner is using. So the page becomes this runner's own until the vertex
// ends or gives way, and only the parts of it that are the vertex's go back to the arena.
#pragma once

#include "findings.h"
#include "memory.h"

static List<u64> private_pages;

static bool is_in_arena(u64 address) { return address - ARENA_BASE < request.arena_size; }

static void make_private(u64 page, u64 page_size) {
  for (const u64 known : private_pages) {
    if (known == page) return;
  }
  if (is_in_arena(page)) map(page, page_size, MAP_PRIVATE | MAP_FIXED, page - ARENA_BASE);
  else reserve(page_size, page);
  private_pages.add(page);
}

static void share_pages() {
  for (const u64 page : private_pages) {
    const u64 page_size = getpagesize(), page_end = page + page_size;
    if (!is_in_arena(page)) {
      munmap((void *)page, page_size);
      continue;
    }
    for (const Span *span = span_after(page_end); span-- > first_span() && span->reach > page;) {
      const u64 begin = span->begin > page ? span->begin : page;
      const u64 end = span->begin + span->size < page_end ? span->begin + span->size : page_end;
      if (begin < end) memcpy(table<u8>(begin), (u8 *)begin, end - begin);
    }
    map(page, page_size, MAP_SHARED | MAP_FIXED, page - ARENA_BASE);
  }
  private_pages.count = 0;
}

// A chip's addresses have 32 bits. So an unsigned `i - 1` at 0 is the element before, not one that
// is many gigabytes away.
static u64 as_on_chip(u64 address) {
  const u64 base = first_span()->begin;
  if (is_in_arena(address) || address - base >= u64(1) << 40) return address;
  return base + int32_t(address - base);
}

// The span that an access outside them all was meant for, or null if none is near.
static const Span *nearest_span(u64 event, u64 code, u64 address) {
  // An instruction that has run off a span stays with it, even as it nears the next.
  for (const Finding *known = findings; known < findings + finding_count; ++known) {
    const Record &record = known->record;
    if (known->code != code || record.event != event || record.job != job->id) continue;
    const Span *span = first_span() + record.span;
    if (address - record.highest <= 64 && address - span->begin < span->size + NEAR) return span;
  }
  const Span *after = span_after(address), *before = after;
  const u64 reach = after > first_span() ? after[-1].reach : 0;
  const u64 overrun = reach ? (address > reach ? address - reach : 0) : NONE;
  const u64 underrun = after < end_span() ? after->begin - address : NONE;
  // Running off the end is far commoner than starting too early.
  if (underrun < NEAR && 4 * underrun < overrun) return after;
  if (overrun >= NEAR) return nullptr;
  do --before;
  while (before->begin + before->size != reach);
  return before;
}

[[noreturn]] static void stop_out_of_bounds(bool stores, u64 address, u64 size) {
  Record record = record_of(Event::OutOfBounds);
  record.address = record.lowest = record.highest = as_on_chip(address);
  if (const Span *span = nearest_span(Event::OutOfBounds, 0, record.address))
    record.span = span - first_span();
  record.size = size;
  record.count = 1;
  record.detail = stores;
  stop(record);
}

// Deals with an access from `address`, which is in no span, up to the next span. Gives its size.
static u64 stray(u64 code, bool stores, u64 address, u64 size) {
  const Span *next = span_after(address);
  if (next < end_span() && next->begin - address < size) size = next->begin - address;
  const u64 event = stores ? Event::OverWrite : Event::OverRead, meant = as_on_chip(address);
  const Span *span = nearest_span(event, code, meant);
  if (!span || size > NEAR) stop_out_of_bounds(stores, address, size);
  find(event, code, span, meant, size);
  const u64 page_size = getpagesize();
  for (u64 page = address / page_size * page_size; page < address + size; page += page_size)
    make_private(page, page_size);
  if (!stores) memset((void *)address, 0, size);
  return size;
}
