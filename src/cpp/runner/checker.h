// Judges each access of an instrumented codelet. tilesim words the findings.
#pragma once

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))

// One finding stands for all of its kind that one instruction makes in one vertex.
struct Finding {
  u64 code;
  Record record;
};
static Finding findings[64];
static unsigned finding_count;

static void send_findings() {
  const unsigned count = finding_count;
  finding_count = 0;
  for (unsigned i = 0; i < count; ++i) send_record(findings[i].record);
}

static Record access_record(Event event, const Span *span, u64 address, u64 size) {
  Record record = record_of(event);
  if (job && span >= job->spans && span < job->spans + job->span_count)
    record.span = span - job->spans;
  record.address = address;
  record.size = size;
  return record;
}

static Finding *known_finding(Event event, u64 code) {
  for (Finding *f = findings; f < findings + finding_count; ++f) {
    if (f->code == code && f->record.event == event && f->record.job == job->id) return f;
  }
  return nullptr;
}

static void add_finding(u64 code, const Record &record) {
  if (Finding *known = known_finding(Event(record.event), code)) {
    ++known->record.count;
    return;
  }
  if (finding_count == sizeof findings / sizeof *findings) send_findings();
  findings[finding_count++] = {code, record};
}

NEVER_INLINE void find(Event event, u64 code, const Span *span, u64 address, u64 size) {
  Record record = access_record(event, span, address, size);
  if (!known_finding(event, code)) add_frames(record);
  add_finding(code, record);
}

// The last store to a 32-bit word.
struct Store {
  u32 time;
  u32 code : 25, worker : 3, bytes : 4;
};

// For each worker, the latest of its times that something is known to follow.
struct Clock {
  u32 of[workers];

  void join(const Clock &other) {
    for (unsigned i = 0; i < workers; ++i) of[i] = of[i] > other.of[i] ? of[i] : other.of[i];
  }
};

// What is remembered of each word of a stretch of memory. Time only moves on, so what an earlier
// vertex left here is harmless.
struct History {
  u64 begin, size;
  Store *stores;
  Clock *released;

  void cover(u64 from, u64 bytes) {
    if (size)
      munmap(stores, (size / 4 + 2) * sizeof(Store)),
          munmap(released, (size / 4 + 2) * sizeof(Clock));
    begin = from / 4 * 4;
    size = bytes;
    stores = (Store *)reserve((size / 4 + 2) * sizeof(Store));
    released = (Clock *)reserve((size / 4 + 2) * sizeof(Clock));
  }
};

static History arena_history, *globals_history;
static Clock clocks[workers], fence;
static u32 now;

// Makes everything so far happen before the workers that start next.
static void order_all_workers() {
  for (unsigned i = 0; i < workers; ++i) {
    for (u32 &time : clocks[i].of) time = now;
    clocks[i].of[i] = now + 1;
  }
  ++now;
}

static void release(Clock &to) {
  to.join(clocks[worker]);
  clocks[worker].of[worker] = ++now;
}

// The span that an instruction touched last, which is nearly always the one it touches next.
struct alignas(64) Recent {
  Span span;
  History *history;  // Null unless several workers may write here.
};
constexpr unsigned recent_count = 128;
static Recent recent_reads[recent_count], recent_writes[recent_count];

static void forget_spans() {
  if (!(request.mode & check)) return;
  for (unsigned i = 0; i < recent_count; ++i)
    recent_reads[i].span.size = recent_writes[i].span.size = 0;
}

// The job's span that holds `address`. An output goes before an input that is the same memory.
static const Span *field_at(u64 address) {
  size_t low = 0, high = job->span_count;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (job->spans[middle].begin <= address) low = middle + 1;
    else high = middle;
  }
  const Span *found = nullptr;
  for (const Span *span = job->spans + low; span-- > job->spans && span->reach > address;) {
    if (address - span->begin >= span->size) continue;
    if (span->access == tensor_output) return span;
    found = span;
  }
  return found;
}

// Memory outside the arena that a codelet may touch: its stacks, its globals, and the libraries'.
static bool host_memory_at(u64 address, Recent &found) {
  const auto within = [&](u64 begin, u64 size, History *history = nullptr) {
    found = {{begin, size, 0, unwatched, 0, nullptr}, history};
    return address - begin < size;
  };
  for (unsigned i = 0; i < workers; ++i) {
    if (within(stack_of(i), stack_size)) return true;
  }
  for (unsigned i = 0; i < library_count; ++i) {
    if (within(libraries[i].globals, libraries[i].globals_size, &globals_history[i])) return true;
  }
  // The first page is left to fault, so that a null pointer reads as one.
  if (within(0, 4096) || within(u64(&errno) - 256, 512)) return true;
  extern char end;
  if (within(u64(&end), u64(sbrk(0)) - u64(&end))) return true;
  for (unsigned i = 0; i < image_count; ++i) {
    if (within(images[i].begin, images[i].size)) return true;
  }
  return false;
}

static bool locate(u64 address, Recent &found, const Span *&field) {
  field = field_at(address);
  if (field) found = {*field, &arena_history};
  else if (!host_memory_at(address, found)) return false;
  return true;
}

// A store to a word that another worker's store does not precede. A store is announced before it
// happens, so whether the two agree is known only later.
struct PendingRace {
  u64 code, word, bytes;
  u64 old;  // The aligned 8 bytes around the word, which hold a whole element of any type.
  Store earlier;
};
static PendingRace *pending_races;
static size_t pending_count, pending_capacity;

NEVER_INLINE void add_pending_race(u64 code, Store earlier, u64 word, unsigned bytes) {
  if (pending_count == pending_capacity) {
    pending_races = (PendingRace *)allocated(
        realloc(pending_races, (pending_capacity += pending_capacity + 4) * sizeof(PendingRace)));
  }
  pending_races[pending_count++] = {code, word, bytes, *(u64 *)(word / 8 * 8), earlier};
}

static void settle_pending_races() {
  for (const PendingRace *d = pending_races; d < pending_races + pending_count; ++d) {
    const u64 value = *(u64 *)(d->word / 8 * 8);
    unsigned differing = 0;
    for (unsigned i = 0; i < 4; ++i)
      differing |= (u8((value ^ d->old) >> 8 * (d->word % 8 + i)) != 0) << i;
    differing &= d->earlier.bytes;
    const unsigned at_fault = differing ? differing : d->bytes & ~d->earlier.bytes;
    if (!at_fault) continue;
    const u64 address = d->word + __builtin_ctz(at_fault);
    Record record = access_record(differing ? race : subword_race, field_at(address), address, 1);
    record.detail = d->word + __builtin_ctz(d->earlier.bytes);
    record.other_worker = d->earlier.worker;
    record.other_code = (job->library + 1) << 48 | d->earlier.code;
    record.other_value = d->old;
    record.value = value;
    record.frames[0] = code_address(d->code - 1);
    add_finding(d->code, record);
  }
  pending_count = 0;
}

NEVER_INLINE void remember_store(u64 code, History &history, u64 address, u64 size) {
  const u32 offset = code - 1 - libraries[job->library].base;
  const Clock &clock = clocks[worker];
  for (u64 word = address / 4 * 4; word < address + size; word += 4) {
    unsigned bytes = 15;
    if (word < address) bytes &= 15 << (address - word);
    if (word + 4 > address + size) bytes &= 15 >> (word + 4 - address - size);
    Store &last = history.stores[(word - history.begin) / 4];
    if (last.time > clock.of[last.worker]) add_pending_race(code, last, word, bytes);
    else if (last.worker == worker && last.time == clock.of[worker]) bytes |= last.bytes;
    last = {clock.of[worker], offset, worker, bytes};
  }
}

ALWAYS_INLINE void note_write(u64 code, const Recent &in, u64 address, u64 size) {
  if (Content *written = in.span.written) {
    const u64 offset = address - in.span.begin;
    for (u64 i = offset >> in.span.shift; i <= (offset + size - 1) >> in.span.shift; ++i)
      written[i] = fresh;
  }
  if (in.history) remember_store(code, *in.history, address, size);
}

// The address of the first element that is not `fresh`, or 0.
ALWAYS_INLINE u64 unwritten(const Span &span, u64 address, u64 size) {
  if (!span.written) return 0;
  const u64 offset = address - span.begin;
  for (u64 i = offset >> span.shift; i <= (offset + size - 1) >> span.shift; ++i) {
    if (span.written[i] != fresh) return span.begin + (i << span.shift);
  }
  return 0;
}

static void find_misaligned(u64 code, u64 address, u64 alignment) {
  find(misaligned, code, field_at(address), address, alignment);
}

// The whole judgement of an access, which may run from one span into the next.
NEVER_INLINE void judge(u64 code, bool writes, u64 address, u64 size, u64 alignment) {
  if (!job) return;
  Recent &recent = (writes ? recent_writes : recent_reads)[code / 4 % recent_count];
  if (!(request.mode & check)) {
    recent.span.size = ~u64(0);  // The file is instrumented only so that its workers take turns.
    return;
  }
  if (address % alignment && field_at(address)) find_misaligned(code, address, alignment);
  for (u64 at = address, left = size; left;) {
    Recent in;
    const Span *field;
    if (!locate(at, in, field) || (writes && in.span.access == read_only)) {
      Record record = access_record(out_of_bounds, nullptr, at, size);
      record.detail = writes;
      stop(record);
    }
    if (job->kind != tilesim::detail::all_workers) in.history = nullptr;
    const u64 room = in.span.begin + in.span.size - at, piece = left < room ? left : room;
    if (writes) {
      note_write(code, in, at, piece);
      if (in.span.access == tensor_input) find(input_written, code, field, at, piece);
    } else if (const u64 element = unwritten(in.span, at, piece)) {
      const bool is_stale = in.span.written[(element - in.span.begin) >> in.span.shift] == stale;
      find(is_stale ? stale_output : uninitialised, code, field, element, piece);
    }
    recent = in;
    at += piece;
    left -= piece;
  }
}

ALWAYS_INLINE bool holds(const Span &span, u64 address, u64 size) {
  return address - span.begin < span.size && size <= span.size - (address - span.begin);
}

ALWAYS_INLINE void on_read(u64 code, u64 address, u64 size, u64 alignment) {
  const Span &span = recent_reads[code / 4 % recent_count].span;
  if (__builtin_expect(
          holds(span, address, size) && address % alignment == 0 && !unwritten(span, address, size),
          1))
    return;
  judge(code, false, address, size, alignment);
}

ALWAYS_INLINE void on_write(u64 code, u64 address, u64 size, u64 alignment) {
  if (__builtin_expect(pending_count, 0)) settle_pending_races();
  const Recent &in = recent_writes[code / 4 % recent_count];
  if (__builtin_expect(holds(in.span, address, size) && address % alignment == 0, 1))
    note_write(code, in, address, size);
  else judge(code, true, address, size, alignment);
}

// An access of any size and alignment. Only the commonest kinds are worth their own code.
NEVER_INLINE void on_bytes_read(u64 code, u64 address, u64 size, u64 alignment = 1) {
  if (size) on_read(code, address, size, alignment);
}

NEVER_INLINE void on_bytes_written(u64 code, u64 address, u64 size, u64 alignment = 1) {
  if (size) on_write(code, address, size, alignment);
}

// A volatile or atomic access. Whoever reads a word this way follows those who wrote it this way.
NEVER_INLINE void on_signal(u64 code, u64 address, u64 size, bool reads, bool writes) {
  if (address - stack_of(worker) >= stack_size) take_turns();
  if (!job || !(request.mode & check)) return;
  Recent in;
  const Span *field;
  const bool watched = locate(address, in, field) && in.history;
  Clock *released = watched ? &in.history->released[(address - in.history->begin) / 4] : nullptr;
  const u64 alignment = size < 8 ? size : 8;
  if (reads) on_bytes_read(code, address, size, alignment);
  if (reads && released) clocks[worker].join(*released);
  if (writes) on_bytes_written(code, address, size, alignment);
  if (writes && released) release(*released);
}

static void on_fence() {
  release(fence);
  take_turns();
  clocks[worker].join(fence);
}
