// The records that go back to tilesim.
#pragma once

#include <execinfo.h>
#include <fenv.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "state.h"

// Not on the heap, which a faulty codelet may have damaged.
static char outbox[1 << 16];
static size_t outbox_used, last_record;

// A time-out that arrives in the middle of a record waits for its end.
static volatile sig_atomic_t sending, interrupt_waits;

static void write_outbox() {
  for (size_t sent = 0; sent < outbox_used;) {
    const ssize_t count = write(channel_descriptor, outbox + sent, outbox_used - sent);
    if (count < 0) _exit(1);
    sent += count;
  }
  outbox_used = 0;
}

static void end_sending() {
  sending = false;
  if (interrupt_waits) raise(SIGALRM);
}

static void flush_outbox() {
  sending = true;
  write_outbox();
  end_sending();
}

constexpr size_t max_text = sizeof outbox / 2;

// All that a replay adds to what has been said are the races of assembly's loads.
static bool is_repetition(const Record &record) {
  const bool is_news =
      record.event == Event::LoadRace && record.frames[0] >> LIBRARY_SHIFT == ASSEMBLY;
  return is_replaying && !is_news && record.event < Event::OutOfBounds;
}

static void send_record(Record record, const char *text = "", size_t length = 0) {
  if (is_repetition(record)) return;
  sending = true;
  record.length = length < max_text ? length : max_text;
  if (outbox_used + sizeof record + record.length > sizeof outbox) write_outbox();
  const size_t taken = record.length;
  Record last;
  memcpy(&last, outbox + last_record, sizeof last);
  // Text that is printed a character at a time must not cost a record for each.
  const bool continues = outbox_used && record.event == Event::Text && last.event == Event::Text &&
                         last.job == record.job && last.worker == record.worker;
  if (continues) {
    record.length += last.length;
  } else {
    last_record = outbox_used;
    outbox_used += sizeof record;
  }
  memcpy(outbox + last_record, &record, sizeof record);
  memcpy(outbox + outbox_used, text, taken);
  outbox_used += taken;
  end_sending();
}

static Record record_of(u64 event) {
  Record record{};
  record.event = event;
  record.job = job ? job->id : NONE;
  record.worker = worker;
  record.span = NONE;
  return record;
}

// Adds the calls that are under way in codelet files. `exact` is an instruction that a signal
// stopped; any other address is that of a return, one past the call.
static void add_frames(Record &record, u64 exact = 0) {
  void *frames[64];
  const int found = backtrace(frames, 64);
  unsigned count = 0;
  if (const u32 code = issuing_code()) record.frames[count++] = assembly_address(code);
  for (int i = 0; i < found && count < sizeof record.frames / sizeof(u64); ++i) {
    const u64 address = u64(frames[i]);
    if (const u64 code = code_address(address - (address != exact))) record.frames[count++] = code;
  }
}

// A finding of the checker waits here, to stand for all of its kind that one instruction makes in
// one span of one vertex.
struct Finding {
  u64 code;
  Record record;
};
constexpr unsigned finding_limit = 64;
static Finding findings[finding_limit];
static unsigned finding_count;

static void send_findings() {
  const unsigned count = finding_count;
  finding_count = 0;
  for (unsigned i = 0; i < count; ++i) send_record(findings[i].record);
}

// A debugger stops here, while the codelet's frames are still on the stack.
extern "C" __attribute__((noinline)) void tilesim_stops() { asm volatile(""); }

[[noreturn]] static void stop(Record record, const char *text = "", u64 exact = 0) {
  signal(SIGALRM, SIG_IGN);
  if (!exact) tilesim_stops();  // It has stopped at a signal already.
  fedisableexcept(FE_ALL_EXCEPT);
  send_findings();
  // Unwinding a damaged stack can fault, so the record goes once without frames and once with.
  for (int round = 0; round < 2; ++round) {
    if (round) add_frames(record, exact);
    send_record(record, text, strlen(text));
    flush_outbox();
    signal(SIGSEGV, SIG_DFL);
  }
  _exit(1);
}

[[noreturn]] static void trap(u64 which, u64 exact = 0) {
  Record record = record_of(Event::FloatTrap);
  record.detail = which;
  stop(record, "", exact);
}

// What a worker may print in one run. An endless loop must not fill the memory with text.
constexpr size_t print_limit = 1 << 20;
static size_t printed[workers + 1];

static bool has_print_room() {
  return printed[worker] < print_limit && (!job || request.print_room);
}

static void take_print_room(size_t size) {
  printed[worker] += size;
  request.print_room -= size < request.print_room ? size : request.print_room;
  const char notice[] = "\n(the rest of this worker's text is left out)\n";
  if (printed[worker] >= print_limit)
    send_record(record_of(Event::Text), notice, sizeof notice - 1);
}

static ssize_t print(void *, const char *bytes, size_t length) {
  for (size_t at = 0; at < length && has_print_room();) {
    const size_t piece = length - at < 4096 ? length - at : 4096;
    send_record(record_of(Event::Text), bytes + at, piece);
    at += piece;
    take_print_room(piece);
  }
  return length;
}
