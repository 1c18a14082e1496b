// The process in which codelets run, so that a faulty one cannot take tilesim down.
//
// Its arguments are the compiled codelet files. It has one thread that computes, and tilesim
// starts as many runners as it has threads; a tile always goes to the same one.

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "atomics.h"
#include "calls.h"
#include "faults.h"
#include "hooks.h"
#include "relays.h"

#ifdef TILESIM_ASSEMBLY
#include "interpreter.h"
#else
static void start_interpreter() {}
static void report_counted_ops() {}
static constexpr auto run_jobs = run_together;
#endif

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

// In a loop of short steps the next request is on its way, and waking for it would take as long.
static bool receive_request() {
  pollfd socket{channel_descriptor, POLLIN, 0};
  for (unsigned tries = 0; tries < 100 && poll(&socket, 1, 0) == 0; ++tries) sched_yield();
  return recv(channel_descriptor, &request, sizeof request, MSG_WAITALL) == sizeof request;
}

int main(int count, char **arguments) {
  capture_streams();
  exit_with_parent();
  mallopt(M_MMAP_MAX, 0);  // Keeps the heap in one piece, which the checker can recognise.
  catch_faults();
  start_workers();
  load_tiles(count - 1, arguments + 1);
  start_interpreter();

  while (receive_request()) {
    map_arena();
    reset_float_mode();
    const Job *next = table<Job>(request.jobs), *end = next + request.job_count;
    while (next < end) {
      const Job &first = *next;
      relay(first, false);
      while (next < end && next->tile == first.tile) next = run_jobs(next, end);
      relay(first, true);
    }
    report_counted_ops();
    send_record(record_of(Event::Done));
    flush_outbox();
  }
  _exit(0);
}
