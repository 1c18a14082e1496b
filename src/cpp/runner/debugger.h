// What a debugger looks at. src/backend/cpp/debugger.rs has the commands that it is given.
#pragma once

#include <sys/prctl.h>

#include "report.h"

extern "C" {
// Whether the debugger is to stop in the running worker.
volatile int tilesim_is_chosen;
// The debugger sets this once its breakpoints are in place.
volatile int tilesim_is_attached;
}

static void await_debugger() {
  if (tilesim_is_attached) return;
  // tilesim's sign that the debugger has ended, perhaps without attaching.
  signal(SIGUSR1, [](int) { tilesim_is_attached = true; });
  // Many systems let only a process's ancestors trace it, and the debugger is a sibling.
  prctl(PR_SET_PTRACER, getppid());
  send_record(record_of(Event::AwaitsDebugger));
  flush_outbox();
  while (!tilesim_is_attached) usleep(10000);
}
