// Loads and stores of a checked run. marks.h says what the two passes are for.
#pragma once

#include "primed.h"

// As much of an access as lies in one word, and in one field or in none.
struct Piece {
  u32 address, size;
  u8 *host;  // Outside the fields, where it would be if the nearest went on.
  const Span *span;
  Region region;
  bool is_outside, is_private;
};

static Piece piece_at(u32 address, u32 end) {
  Piece piece{address, 4 - address % 4};
  const auto end_before = [&](u64 room) { piece.size = room < piece.size ? room : piece.size; };
  end_before(end - address);
  const Segment *segment = segment_at(address);
  if (!segment) {
    const Segment *after = segment_after(address);
    if (after < space->segments.end()) end_before(after->begin - address);
    piece.is_outside = true;
    if (!(segment = nearest_segment(address))) return piece;
    piece.host = segment->host + int32_t(address - segment->begin);
    piece.span = span_at(u64(segment->host) + (address < segment->begin ? 0 : segment->size - 1));
    return piece;
  }
  piece.host = segment->host + (address - segment->begin);
  end_before(segment->begin + segment->size - address);
  const u64 host = u64(piece.host);
  if (address < private_begin) {
    // Each `asm` statement has variables of its own at these addresses.
    if (segment->is_read_only || is_inline || !follows_races) return piece;
    const u64 visits = u64(variable_visits) - u64(segment->host) / 4 * sizeof(Visit);
    piece.region = {u64(segment->host), segment->size, 0, visits};
    return piece;
  }
  if (address < TILE_BEGIN) {
    piece.is_private = true;
    const u64 visits = u64(private_visits) - u64(private_memory) / 4 * sizeof(Visit);
    piece.region = {u64(private_memory), private_bytes, 0, follows_races ? visits : 0};
  } else if ((piece.span = span_at(host))) {
    piece.region = region_of(*piece.span);
    end_before(piece.span->begin + piece.span->size - host);
  } else if (is_in_arena(host)) {
    piece.is_outside = true;
    piece.span = nearest_span(Event::OverRead, 0, host);
  } else if (!host_memory_at(host, piece.region)) {
    piece.region = {};
  }
  return piece;
}

static u8 content_of(const Piece &piece, unsigned byte) {
  if (!piece.region.contents) return Content::Fresh;
  return *(u8 *)(piece.region.contents + u64(piece.host) + byte);
}

// Shows the rule for races a piece of the access.
static void visit(const Piece &piece, bool stores) {
  if (!piece.region.visits) return;
  const u64 host = u64(piece.host);
  if (issuing->is_signal) {
    if (stores) stores_signals[worker] = true;
    else acquire(visit_at(piece.region, host / 4 * 4));
    begin_turn(volatile_access);
  }
  visit_words(issuing->code, stores, piece.region, host, host + piece.size);
}

static void end_visit(const Piece &piece) {
  if (piece.region.visits && issuing->is_signal) begin_turn();
}

// Gives the twin its bytes of a piece that the real pass has loaded. `origin` is set if they
// differ.
static void mark_loaded(const Piece &piece, u8 *twins_bytes, Origin &origin) {
  const u64 host = u64(piece.host);
  if (piece.is_private) {
    const u32 offset = piece.host - private_memory;
    for (unsigned byte = 0; byte < piece.size; ++byte)
      twins_bytes[byte] ^= private_marks[offset + byte];
    origin = private_origins[offset / 4];
  }
  if (const Primed *store = piece.is_outside ? nullptr : primed_at(host / 4 * 4)) {
    for (unsigned byte = 0; byte < piece.size; ++byte)
      twins_bytes[byte] ^= store->marks >> (host + byte) % 4 * 8;
    origin = store->origin;
  }
  const Suspect *suspect = is_replaying && piece.region.visits
                               ? find_suspect(turns_so_far(turn), host / 4 * 4)
                               : nullptr;
  const bool is_fresh = !piece.region.contents || !*(u32 *)(piece.region.contents + host / 4 * 4);
  if (is_fresh && !suspect && !piece.is_outside) return;
  bool is_first = true;
  for (unsigned byte = 0; byte < piece.size; ++byte) {
    const u8 content = content_of(piece, byte);
    const bool races = suspect && suspect->bytes >> (host + byte) % 4 * 8 & 1;
    if (!piece.is_outside && content == Content::Fresh && !races) continue;
    twins_bytes[byte] ^= poison(piece.address + byte);
    const u64 event = piece.is_outside            ? Event::OverRead
                      : races                     ? Event::LoadRace
                      : content == Content::Stale ? Event::StaleOutput
                                                  : Event::Uninitialised;
    if (is_first) origin = {event, piece.span, host + byte, 0, issuing->code, races ? suspect : 0};
    origin.size = host + byte + 1 - origin.address;
    is_first = false;
  }
}

// The real pass of a load into the registers from `slot` on.
static void load_tracked(Transfer &transfer, u8 *bytes, unsigned size, unsigned slot) {
  const u32 begin = transfer.address, end = begin + size;
  for (u32 address = begin; address < end;) {
    const Piece piece = piece_at(address, end);
    const unsigned offset = address - begin;
    if (offset % 4 == 0) loaded_words[loaded_count++] = {slot + offset / 4};
    if (piece.is_outside) memset(bytes + offset, 0, piece.size);
    else memcpy(bytes + offset, piece.host, piece.size);
    memcpy(transfer.bytes + offset, bytes + offset, piece.size);
    visit(piece, false);
    mark_loaded(piece, transfer.bytes + offset, loaded_words[loaded_count - 1].origin);
    end_visit(piece);
    address += piece.size;
  }
}

// A load that runs ahead may take its address from an earlier one that did. That is no use either.
static void load_twin(const Transfer &transfer, u32 address, u8 *bytes, unsigned size,
                      unsigned slot) {
  memcpy(bytes, transfer.bytes, size);
  if (address == transfer.address) return;
  for (unsigned byte = 0; byte < size; ++byte) bytes[byte] ^= 0x60;
  for (Loaded *word = loaded_words; word < loaded_words + loaded_count; ++word) {
    if (word->slot - slot < (size + 3) / 4) word->origin = sources.address;
  }
}

// The word that a store is about to write, and its twin's.
struct Stored {
  u32 address;
  const u8 *bytes, *twins_bytes;
  const Origin &origin;

  // Whether a byte of the piece goes back to where it was loaded from, as it was.
  bool puts_back(const Piece &piece, unsigned byte) const {
    const unsigned at = piece.address + byte - address;
    const u8 old = piece.is_outside ? 0 : piece.host[byte];
    const bool is_from_here = origin.address / 4 == u64(piece.host) / 4;
    return is_from_here && bytes[at] == old && twins_bytes[at] == (old ^ poison(address + at)) &&
           (piece.is_outside || content_of(piece, byte) != Content::Fresh);
  }
};

static void store_private(const Piece &piece, const Stored &stored) {
  const u32 offset = piece.host - private_memory;
  for (unsigned byte = 0; byte < 4; ++byte)
    private_marks[offset + byte] = stored.bytes[byte] ^ stored.twins_bytes[byte];
  private_origins[offset / 4] = stored.origin;
}

static void store_piece(const Piece &piece, const Stored &stored) {
  const unsigned offset = piece.address - stored.address;
  const u8 *bytes = stored.bytes + offset;
  const u64 host = u64(piece.host);
  // A word's other part may be an input, which then goes back as well.
  if (is_input(piece.span) && !piece.is_outside) {
    if (piece.size < 4 && !memcmp(piece.host, bytes, piece.size)) return;
    follow_inputs();
    find(Event::InputWritten, issuing->code, piece.span, host, piece.size);
  }
  visit(piece, true);
  if (piece.is_private) store_private(piece, stored);
  u64 strays = 0, first_stray = 0;
  u32 marks = 0;
  for (unsigned byte = 0; byte < piece.size && !piece.is_private; ++byte) {
    if (stored.puts_back(piece, byte)) continue;
    if (piece.is_outside) {
      if (!strays++) first_stray = host + byte;
      continue;
    }
    marks |= u32(bytes[byte] ^ stored.twins_bytes[offset + byte]) << 8 * byte;
    if (piece.region.contents) *(u8 *)(piece.region.contents + host + byte) = Content::Fresh;
  }
  if (piece.size == 4 && !piece.is_outside) prime(host, marks, stored.origin);
  else if (marks) report_use(stored.origin);
  if (strays) find(Event::OverWrite, issuing->code, piece.span, first_stray, strays);
  if (!piece.is_outside) memcpy(piece.host, bytes, piece.size);
  end_visit(piece);
}

// The twin's pass of a store from the registers from `slot` on. Only now is the store made.
static void store_tracked(const Transfer &transfer, u32 twins_address, const u8 *twins_bytes,
                          unsigned size, unsigned slot) {
  if (twins_address != transfer.address) report_use(sources.address);
  for (unsigned offset = 0; offset < size; offset += 4) {
    const Stored stored{transfer.address + offset, transfer.bytes + offset, twins_bytes + offset,
                        twin().origins[slot + offset / 4]};
    for (u32 address = stored.address; address < stored.address + 4;) {
      const Piece piece = piece_at(address, stored.address + 4);
      store_piece(piece, stored);
      address += piece.size;
    }
  }
}
