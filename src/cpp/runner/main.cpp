// The process in which codelets run, so that a faulty one cannot take tilesim down.
//
// Its arguments are the compiled codelet files. It has one thread that computes, and tilesim
// starts as many runners as it has threads; a tile always goes to the same one.

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fenv.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#include <tilesim/runtime.h>

#include "protocol.h"

#include "report.h"

#include "workers.h"

#include "checker.h"

#include "hooks.h"

static Library *loading;

extern "C" void tilesim_register(unsigned index, tilesim::detail::Compute compute) {
  // The candidates of a file register in rising order.
  loading->entries =
      (tilesim::detail::Compute *)realloc(loading->entries, (index + 1) * sizeof compute);
  loading->entries[index] = compute;
}

static int note_image(dl_phdr_info *image, size_t, void *) {
  u64 end = 0, writable = 0, read_only_end = 0;
  for (const ElfW(Phdr) *part = image->dlpi_phdr; part < image->dlpi_phdr + image->dlpi_phnum;
       ++part) {
    const u64 from = image->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_GNU_RELRO) read_only_end = from + part->p_memsz;
    if (part->p_type != PT_LOAD) continue;
    end = from + part->p_memsz;
    if (part->p_flags & PF_W) writable = from;
  }
  images = (Image *)realloc(images, (image_count + 1) * sizeof(Image));
  images[image_count++] = {image->dlpi_addr, end - image->dlpi_addr};
  for (Library *library = libraries; library < libraries + library_count; ++library) {
    if (strcmp(library->path, image->dlpi_name)) continue;
    library->base = image->dlpi_addr;
    library->end = end;
    library->globals = writable > read_only_end ? writable : read_only_end;
    library->globals_size = end - library->globals;
  }
  return 0;
}

// A file may use another's variables, so those that fail are tried again while any succeeds.
static void load_libraries(unsigned count, char **paths) {
  libraries = (Library *)calloc(library_count = count, sizeof(Library));
  for (unsigned loaded = 0, before = ~0u; loaded < count;) {
    if (loaded == before) stop(record_of(cannot_load), dlerror());
    before = loaded;
    for (unsigned i = 0; i < count; ++i) {
      loading = &libraries[i];
      if (loading->path || !dlopen(paths[i], RTLD_LAZY | RTLD_GLOBAL)) continue;
      loading->path = paths[i];
      ++loaded;
    }
  }
  dl_iterate_phdr(note_image, nullptr);
  globals_history = (History *)calloc(count, sizeof(History));
  for (unsigned i = 0; i < count; ++i)
    globals_history[i].cover(libraries[i].globals, libraries[i].globals_size);
}

// Each tile has a cycle count and its own copy of every file's globals. The running tile's copy
// is in place, so a global has one address on all tiles, as on the chip.
struct Tile {
  u64 cycles;
  char globals[];
};
static Tile *as_loaded, **tiles, *resident;
static size_t tile_size = sizeof(Tile), tile_capacity;

static void copy_globals(Tile *tile, bool save) {
  char *kept = tile->globals;
  for (Library *library = libraries; library < libraries + library_count; ++library) {
    char *live = (char *)library->globals;
    memcpy(save ? kept : live, save ? live : kept, library->globals_size);
    kept += library->globals_size;
  }
}

static void enter_tile(u64 id) {
  if (id >= tile_capacity) {
    tiles = (Tile **)allocated(realloc(tiles, (2 * id + 1) * sizeof *tiles));
    while (tile_capacity <= 2 * id) tiles[tile_capacity++] = nullptr;
  }
  if (!tiles[id]) tiles[id] = (Tile *)memcpy(allocated(malloc(tile_size)), as_loaded, tile_size);
  if (resident == tiles[id]) return;
  if (resident) copy_globals(resident, true);
  copy_globals(resident = tiles[id], false);
  cycles = &resident->cycles;
}

// Runs a `MultiVertex`, a supervisor, or as many single-worker vertices as run at once on a tile.
static const Job *run_together(const Job *first, const Job *end) {
  using namespace tilesim::detail;
  const Job *next = first + 1;
  if (first->kind == all_workers) {
    for (unsigned i = 0; i < workers; ++i) assign(i, first);
  } else {
    assign(first->first_worker, first);
    while (first->kind == one_worker && next < end && next->tile == first->tile &&
           next->kind == one_worker && !tasks[next->first_worker].job) {
      assign(next->first_worker, next);
      ++next;
    }
  }
  request.progress->started = first->id;
  enter_tile(first->tile);
  generators = first->generators;
  order_all_workers();
  forget_spans();
  run_tasks(first->first_worker);
  send_findings();
  // If another runner stops, this one is killed, and what it said before must not be lost.
  flush_outbox();
  return next;
}

static void map_arena() {
  static u64 mapped;
  if (request.arena_size == mapped) return;
  const int flags = MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_NORESERVE;
  void *at = (void *)(arena_base + mapped);
  if (mmap(at, request.arena_size - mapped, PROT_READ | PROT_WRITE, flags, arena_descriptor,
           mapped) != at) {
    stop(record_of(cannot_load), "cannot map the tensors");
  }
  mapped = request.arena_size;
  if (request.mode & check) arena_history.cover(arena_base, mapped);
}

static u64 instruction(void *context) {
#if defined(__x86_64__)
  return ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return ((ucontext_t *)context)->uc_mcontext.pc;
#else
  return 0;
#endif
}

static void on_fault(int number, siginfo_t *info, void *context) {
  if (number == SIGALRM && (interrupt_waits = sending)) return;
  const u64 at = instruction(context), address = u64(info->si_addr);
  if (number == SIGFPE && info->si_code != FPE_INTDIV && info->si_code != FPE_INTOVF) {
    trap(info->si_code == FPE_FLTDIV   ? division_by_zero
         : info->si_code == FPE_FLTOVF ? overflow
                                       : invalid_operation,
         at);
  }
  const bool below_stack =
      number == SIGSEGV && stack_of(worker) - address <= stack_stride - stack_size;
  Record record = record_of(number == SIGALRM ? interrupted
                            : below_stack     ? stack_overflow
                                              : signalled);
  record.detail = number;
  record.address = address;
  stop(record, "", at);
}

static void catch_faults() {
  const stack_t spare{reserve(1 << 18), 0, 1 << 18};
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM};
  for (const int number : faults) sigaction(number, &action, nullptr);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  atexit([] { stop(record_of(failed), "the codelet called `exit`"); });
  // The first unwinding loads a library, which a signal handler must not do.
  void *frame;
  backtrace(&frame, 1);
}

// However tilesim ends, its end of the socket closes, and a busy runner must not outlive it.
static void exit_with_parent() {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t watcher;
  pthread_create(
      &watcher, nullptr,
      [](void *) -> void * {
        for (pollfd socket{channel_descriptor, POLLRDHUP, 0}; poll(&socket, 1, -1) <= 0;) {
        }
        _exit(0);
      },
      nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// Moves tilesim's descriptors out of the way of a codelet that reads or writes the standard ones.
static void capture_streams() {
  channel_descriptor = dup(0);
  arena_descriptor = dup(1);
  close(0);
  open("/dev/null", O_RDONLY);
  dup2(2, 1);
  stdout = stderr = fopencookie(nullptr, "w", {nullptr, print, nullptr, nullptr});
  setvbuf(stdout, nullptr, _IONBF, 0);
}

int main(int count, char **arguments) {
  capture_streams();
  exit_with_parent();
  mallopt(M_MMAP_MAX, 0);  // Keeps the heap in one piece, which the checker can recognise.
  catch_faults();
  start_workers();
  load_libraries(count - 1, arguments + 1);
  for (unsigned i = 0; i < library_count; ++i) tile_size += libraries[i].globals_size;
  copy_globals(as_loaded = (Tile *)allocated(calloc(1, tile_size)), true);

  while (recv(channel_descriptor, &request, sizeof request, MSG_WAITALL) == sizeof request) {
    map_arena();
    set_float_mode();
    const Job *end = request.jobs + request.job_count;
    for (const Job *next = request.jobs; next < end;) next = run_together(next, end);
    send_record(record_of(done));
    flush_outbox();
  }
  _exit(0);
}
