// The client library. No type of the C++ library crosses into it, so any ABI flags may be used.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "version.h"

#pragma GCC visibility push(default)
extern "C" {
// A thread holds this recursive lock from a request to its reply.
void tilesim_lock();
void tilesim_unlock();
// A number for a new object; never 0.
uint64_t tilesim_new_id();
// Queues a message. `version` is that of the caller's headers.
void tilesim_send(const char *version, const char *message, size_t size);
// The next message, which lasts until the one after it. Null if the link is lost.
const char *tilesim_receive(size_t *size);
// The memory that holds an item of this size. Null if the link is lost.
void *tilesim_window(size_t bytes);
// Why the link was lost.
const char *tilesim_loss();
// Makes the program end with status 1 in place of 0.
void tilesim_fail();
}
#pragma GCC visibility pop
