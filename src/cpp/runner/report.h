// The loaded codelet files, and the records that go back to tilesim.
#pragma once

struct Library {
  const char *path;
  u64 base, end;
  u64 globals, globals_size;
  tilesim::detail::Compute *entries;
};

// Any loaded file, the C library's too.
struct Image {
  u64 begin, size;
};

static Library *libraries;
static Image *images;
static unsigned library_count, image_count;
static Request request{0, 0, nullptr, 0, nullptr, 4096};
static const Job *job;  // Null while the libraries load.
static unsigned worker;

static u64 code_address(u64 address) {
  for (u64 i = 0; i < library_count; ++i) {
    const Library &library = libraries[i];
    if (address >= library.base && address < library.end)
      return (i + 1) << 48 | (address - library.base);
  }
  return 0;
}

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

static void send_record(Record record, const char *text = "", size_t length = 0) {
  sending = true;
  record.length = length < sizeof outbox / 2 ? length : sizeof outbox / 2;
  if (outbox_used + sizeof record + record.length > sizeof outbox) write_outbox();
  const size_t taken = record.length;
  Record last;
  memcpy(&last, outbox + last_record, sizeof last);
  // Text that is printed a character at a time must not cost a record for each.
  const bool continues = outbox_used && record.event == Event::text && last.event == Event::text &&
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

static Record record_of(Event event) {
  Record record{};
  record.event = event;
  record.job = job ? job->id : no_job;
  record.worker = worker;
  record.count = 1;
  record.span = no_span;
  return record;
}

// Adds the calls that are under way in codelet files. `exact` is an instruction that a signal
// stopped; any other address is that of a return, one past the call.
static void add_frames(Record &record, u64 exact = 0) {
  void *frames[64];
  const int found = backtrace(frames, 64);
  unsigned count = 0;
  for (int i = 0; i < found && count < frame_count; ++i) {
    const u64 address = u64(frames[i]);
    if (const u64 code = code_address(address - (address != exact))) record.frames[count++] = code;
  }
}

static void send_findings();

[[noreturn]] static void stop(Record record, const char *text = "", u64 exact = 0) {
  signal(SIGALRM, SIG_IGN);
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

static void *allocated(void *memory) {
  if (!memory) stop(record_of(cannot_load), "out of memory");
  return memory;
}

static void *reserve(size_t size, u64 at = 0) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED_NOREPLACE : 0);
  void *memory = mmap((void *)at, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) stop(record_of(cannot_load), strerror(errno));
  return memory;
}

// What a worker may print in one run. An endless loop must not fill the memory with text.
constexpr size_t print_limit = 1 << 20;
static size_t printed[workers];

static ssize_t print(void *, const char *bytes, size_t length) {
  for (size_t at = 0; at < length && printed[worker] < print_limit && request.print_room > 0;) {
    const size_t piece = length - at < 4096 ? length - at : 4096;
    send_record(record_of(text), bytes + at, piece);
    at += piece;
    printed[worker] += piece;
    request.print_room -= piece;
    const char notice[] = "\n(the rest of this worker's text is left out)\n";
    if (printed[worker] >= print_limit) send_record(record_of(text), notice, sizeof notice - 1);
  }
  return length;
}
