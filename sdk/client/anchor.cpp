// Refers to the client library, so that a linker keeps it wherever it stands among the inputs.
#include <tilesim/host/client.h>

__attribute__((used)) static uint64_t (*const anchor)() = tilesim_new_id;
