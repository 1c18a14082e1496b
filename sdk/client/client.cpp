// Starts the tilesim command, and carries messages to and from it. It knows nothing of what they
// say.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tilesim/host/client.h>

#include "command.h"

namespace {

constexpr size_t kBatchBytes = 1 << 16;

// All of this is plain data, so that it outlasts the program's own static objects.
pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pid_t owner, server;
int channel = -1, window_file = -1;
void *window;
size_t window_bytes;
char batch[kBatchBytes];
size_t batched;
char *incoming;
size_t incoming_room;
uint64_t last_id;
bool has_failed;
// Once the link is lost, this says why.
char loss[4200];

bool lose(const char *what, const char *why) {
  if (!*loss) snprintf(loss, sizeof loss, "%s: %s", what, why);
  return false;
}

bool lose_server() {
  return lose("the tilesim process has ended", "it may have run out of memory");
}

bool start() {
  int ends[2];
  window_file = memfd_create("tilesim-window", MFD_CLOEXEC);
  if (window_file < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return lose("cannot make a link to tilesim", strerror(errno));
  }
  // If the program has closed its standard input, the window must not be that descriptor.
  int shared = fcntl(window_file, F_DUPFD_CLOEXEC, 3);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, shared, STDOUT_FILENO);
  // In a group of its own, it outlives a Ctrl-C that the program handles. It ends with the socket.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  const char *arguments[] = {TILESIM_COMMAND, "sdk-serve", TILESIM_SDK_VERSION, nullptr};
  int error = posix_spawn(&server, TILESIM_COMMAND, &actions, &attributes,
                          const_cast<char **>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  close(shared);
  close(ends[1]);
  channel = ends[0];
  if (error) return lose("run `tilesim sdk` again; cannot start " TILESIM_COMMAND, strerror(error));
  owner = getpid();
  return true;
}

bool write_all(const char *bytes, size_t size) {
  if (*loss || (channel < 0 && !start())) return false;
  while (size > 0) {
    ssize_t sent = send(channel, bytes, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return lose_server();
    bytes += sent;
    size -= sent;
  }
  return true;
}

bool read_all(void *to, size_t size) {
  for (char *bytes = static_cast<char *>(to); size > 0;) {
    ssize_t got = read(channel, bytes, size);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return lose_server();
    bytes += got;
    size -= got;
  }
  return true;
}

bool flush() {
  size_t size = batched;
  batched = 0;
  return write_all(batch, size);
}

void queue(const void *bytes, size_t size) {
  if (batched + size > kBatchBytes) flush();
  if (size > kBatchBytes) {
    write_all(static_cast<const char *>(bytes), size);
  } else {
    memcpy(batch + batched, bytes, size);
    batched += size;
  }
}

// Waits for the command, which may still write a report, and turns a success with errors into 1.
void finish(int status, void *) {
  if (owner != getpid()) return;
  lose("the link to tilesim is closed", "the program is ending");
  shutdown(channel, SHUT_RDWR);
  while (waitpid(server, nullptr, 0) < 0 && errno == EINTR) continue;
  // glibc goes on with the remaining handlers.
  if (has_failed && status == 0) exit(1);
}

void after_fork() {
  if (channel < 0) return;
  close(channel);
  mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  lose("a forked process cannot use Poplar", "its parent has done so already");
}

// Registered first, so that it runs after the program's own handlers and destructors.
__attribute__((constructor)) void prepare() {
  on_exit(finish, nullptr);
  pthread_atfork(nullptr, nullptr, after_fork);
}

}  // namespace

void tilesim_lock() { pthread_mutex_lock(&mutex); }

void tilesim_unlock() { pthread_mutex_unlock(&mutex); }

uint64_t tilesim_new_id() { return __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED); }

void tilesim_send(const char *version, const char *message, size_t size) {
  if (strcmp(version, TILESIM_SDK_VERSION) != 0) {
    lose("this program was built for another version of tilesim", "rebuild it");
  }
  uint64_t length = size;
  queue(&length, sizeof length);
  queue(message, size);
}

const char *tilesim_receive(size_t *size) {
  uint64_t length;
  if (!flush() || !read_all(&length, sizeof length)) return nullptr;
  if (length > incoming_room) {
    free(incoming);
    incoming = static_cast<char *>(malloc(incoming_room = length));
    if (!incoming) lose("cannot read tilesim's reply", strerror(ENOMEM));
  }
  *size = length;
  return incoming && read_all(incoming, length) ? incoming : nullptr;
}

void *tilesim_window(size_t bytes) {
  if (window && bytes <= window_bytes) return window;
  if (window) munmap(window, window_bytes);
  struct stat file;
  window_bytes = fstat(window_file, &file) == 0 ? file.st_size : 0;
  window = mmap(nullptr, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, window_file, 0);
  if (window != MAP_FAILED) return window;
  lose("cannot share memory with tilesim", strerror(errno));
  return window = nullptr;
}

const char *tilesim_loss() { return loss; }

void tilesim_fail() { has_failed = true; }
