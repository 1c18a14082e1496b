// Runs an `asm` statement for the worker that has reached it.
#pragma once

#include "issue.h"

using tilesim::detail::AsmKind;
using tilesim::detail::AsmOperand;

constexpr unsigned max_asm_operands = 32;
// Operands get registers past the real ones, so nothing collides.
constexpr unsigned first_extra_register = 16;

// The templates that did nothing but define macros, and that a worker has passed, the latest first.
// On the chip a macro lasts until it is purged.
struct Definitions {
  const char *templates[8];
};
static Definitions definitions[workers];
static u64 definitions_runs[workers];

static Definitions &own_definitions() {
  if (std::exchange(definitions_runs[worker], vertex_runs) != vertex_runs) definitions[worker] = {};
  return definitions[worker];
}

extern "C" void tilesim_asm_macros(const char *text) {
  const char *displaced = text;
  for (const char *&place : own_definitions().templates) {
    displaced = std::exchange(place, displaced);
    if (displaced == text) break;
  }
}

// What a statement's assembly depends on. A template's instances can differ in all of it.
struct Site {
  u64 caller;
  const char *text;
  Definitions definitions;
  bool is_supervisor;
  unsigned count;
  struct {
    const char *name;
    u64 constant;
    u32 slot, words;  // A constant has no words.
  } operands[max_asm_operands];

  size_t size() const { return (char *)(operands + count) - (char *)this; }
};

struct KnownSite {
  Site site;
  Code *code;
  KnownSite *next;
};
static KnownSite *known_sites[1024];

static void describe(Site &site, const AsmOperand *operands) {
  unsigned free[2] = {first_extra_register, AUX_SLOT + first_extra_register};
  for (unsigned i = 0; i < site.count; ++i) {
    const AsmOperand &operand = operands[i];
    auto &own = site.operands[i] = {operand.name};
    if (operand.kind == AsmKind::constant) {
      own.constant = operand.value;
      continue;
    }
    const bool is_aux = operand.kind == AsmKind::aux || operand.kind == AsmKind::aux_pair;
    own.words = operand.kind == AsmKind::main_pair || operand.kind == AsmKind::aux_pair ? 2 : 1;
    if (operand.tied >= 0) {
      own.slot = site.operands[operand.tied].slot;
    } else if (operand.pinned >= 0) {
      own.slot = is_aux * AUX_SLOT + operand.pinned;
    } else {
      own.slot = (free[is_aux] + own.words - 1) / own.words * own.words;
      free[is_aux] = own.slot + own.words;
    }
  }
  if (free[0] > AUX_SLOT || free[1] > ZERO_SLOT)
    fail(Event::Refused, "a statement whose operands take over 48 registers of one file");
}

// tilesim gets a line for each operand, an empty one, each template with macros and a zero
// byte, and the template.
static Code *assemble(const Site &site) {
  static char text[max_text];
  size_t length = 0;
  const auto add = [&](const char *format, auto... arguments) {
    length += snprintf(text + length, sizeof text - length, format, arguments...);
    if (length >= sizeof text)
      fail(Event::Refused, "an `asm` statement of over %zu bytes", sizeof text);
  };
  for (const auto *own = site.operands; own < site.operands + site.count; ++own)
    add("%u %u %lld %s\n", own->slot, own->words, (long long)own->constant, own->name ?: "");
  add("%c", '\n');
  for (unsigned age = std::extent_v<decltype(Definitions::templates)>; age--;) {
    if (const char *earlier = site.definitions.templates[age]) add("%s%c", earlier, 0);
  }
  add("%s", site.text);
  Record record = record_of(Event::NeedsStatement);
  record.detail = site.is_supervisor;
  add_frames(record);
  return ask_for_code(record, text, length);
}

static Code &code_of(const Site &site) {
  KnownSite *&first = known_sites[(site.caller ^ u64(site.text)) % 1021];
  for (KnownSite *known = first; known; known = known->next) {
    if (!memcmp(&known->site, &site, site.size())) return *known->code;
  }
  KnownSite *known = (KnownSite *)allocated(calloc(1, sizeof(KnownSite)));
  memcpy(&known->site, &site, site.size());
  known->code = assemble(site);
  known->next = std::exchange(first, known);
  return *known->code;
}

// For each worker and each space, the run of vertices that it was last readied for.
static u64 context_runs[workers + 1], space_runs[workers], weights_run;
static const Job *context_jobs[workers + 1];

// Before a statement, and whenever other workers have had turns in the middle of one.
static void resume(Code &own) {
  using namespace tilesim::detail;
  is_inline = true;
  arm_traps(0);
  const unsigned position = job->kind == one_worker ? worker : 0;
  enter_space(spaces[position]);
  if (std::exchange(space_runs[position], vertex_runs) != vertex_runs) lay_out();
  if (std::exchange(weights_run, vertex_runs) != vertex_runs) unmark_weights();
  enter_code(own);
  context = contexts + (job->kind == Kind::supervisor ? SUPERVISOR : worker);
  const unsigned id = id_of(*context);
  if (std::exchange(context_runs[id], vertex_runs) == vertex_runs) return;
  context_jobs[id] = job;
  reset_context(*context, &units[worker]);
  set_register(*context, VERTEX_BASE_SLOT, job->object);
}

static void give_way() {
  issuing = nullptr;
  arm_traps(units[worker].control);
}

static void run_statement(Code &own) {
  // A loop this long may be waiting for another worker.
  constexpr unsigned patience = 4096;
  context->next = own.header.base;
  for (unsigned loops = 0; context->next != own.header.end_of_code;) {
    const u32 address = context->next;
    const Op &op = op_at(address);
    if ((op.is_signal && op.kind == Class::load) || loops == patience) {
      loops = 0;
      give_way(), take_turns(), resume(own);
    }
    Op &issued = issue(*context);
    if (context == &supervisor) {
      ++context->cycle;
      if (counts_cycles()) count(issued, 1, 1);
    }
    loops += context->next <= address;
  }
}

// C++ cannot be followed, so a marked output is a finding only where it is surely meant: it came
// from an input that nothing wrote, or the statement is one load, as C++ could have made.
static void check_output(const Code &own, unsigned slot) {
  const Origin &origin = twin().origins[slot];
  if (twin().slots[slot] == context->slots[slot]) return;
  if (origin.event == Event::OverRead || origin.event == Event::NeverSet) return;
  const bool is_unwritten_input = origin.event == Event::Uninitialised && is_input(origin.span);
  if (is_unwritten_input || own.header.count == 1) report_use(origin);
}

extern "C" void tilesim_asm(const char *text, AsmOperand *operands, unsigned count) {
  if (!job) fail(Event::Refused, "assembly in a global's constructor");
  if (count > max_asm_operands)
    fail(Event::Refused, "an `asm` statement with over %u operands", max_asm_operands);
  Site site;
  memset(&site, 0, offsetof(Site, operands));
  site.caller = u64(__builtin_return_address(0)), site.text = text, site.count = count;
  site.is_supervisor = job->kind == tilesim::detail::supervisor;
  site.definitions = own_definitions();
  describe(site, operands);
  is_inline = true;
  Code &own = code_of(site);
  resume(own);
  if (is_checked()) copy_unit(twin(), *context);

  // A pointer comes back moved as far as its register has, even past its field.
  u64 pointer_offsets[ZERO_SLOT];
  bool is_pointer[ZERO_SLOT];
  for (unsigned i = 0; i < count; ++i) is_pointer[site.operands[i].slot] = false;
  for (unsigned i = 0; i < count; ++i) {
    const u32 slot = site.operands[i].slot, words = site.operands[i].words;
    if (!words || (!operands[i].is_input && slot % AUX_SLOT < first_extra_register)) continue;
    u64 value = operands[i].is_input ? operands[i].value : 0;
    if (operands[i].kind == AsmKind::pointer && value) {
      value = tile_address(value);
      pointer_offsets[slot] = operands[i].value - value, is_pointer[slot] = true;
    }
    for (unsigned word = 0; word < words; ++word)
      set_register(*context, slot + word, value >> 32 * word);
  }
  u32 starts[max_asm_operands];
  for (unsigned i = 0; i < count; ++i) starts[i] = context->slots[site.operands[i].slot];

  run_statement(own);
  report_primed();

  for (unsigned i = 0; i < count; ++i) {
    if (!operands[i].is_output) continue;
    const u32 slot = site.operands[i].slot, words = site.operands[i].words;
    u64 &value = operands[i].value = 0;
    memcpy(&value, context->slots + slot, words * sizeof(u32));
    for (unsigned word = 0; word < words && is_checked(); ++word) check_output(own, slot + word);
    if (operands[i].kind != AsmKind::pointer) continue;
    // Unless it now points into something else.
    const Segment *now = segment_at(value);
    const bool has_moved = is_pointer[slot] && (!now || now == nearest_segment(starts[i]));
    value = has_moved ? pointer_offsets[slot] + starts[i] + int32_t(value - starts[i])
                      : host_pointer(value);
  }
  give_way();
}

// After some vertices have run. The time that their C++ took is not known.
static void report_statement_cycles() {
  u64 longest = 0;
  for (unsigned id = 0; id <= workers; ++id) {
    if (context_runs[id] != vertex_runs || !context_jobs[id]) continue;
    const Job *work = context_jobs[id];
    u64 cycles = 0;
    for (unsigned other = id; other <= workers; ++other) {
      if (context_runs[other] != vertex_runs || context_jobs[other] != work) continue;
      if (contexts[other].cycle > cycles) cycles = contexts[other].cycle;
      context_jobs[other] = nullptr;
    }
    report_cycles(work->id, cycles, true);
    if (cycles > longest) longest = cycles;
  }
  resident->cycles += longest;
}
