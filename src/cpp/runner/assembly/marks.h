// How the checker follows assembly, which loads more than it uses.
//
// Pipelined loops read past the ends of fields, and a lone `half` is stored by loading its word, so
// a load alone is never a finding. Instead each instruction runs twice: on the real registers, and
// then on a twin of them, into which all that the vertex may not rely on is loaded with other bits.
// A register is *marked* while its twin differs. A finding is a marked value that is stored for
// good or that steers the code, so there is none unless the result truly depends on the faulty
// load.
#pragma once

#include "space.h"

// Where a mark came from.
struct Origin {
  u64 event = Event::NeverSet;
  const Span *span = nullptr;
  u64 address = Unset::Stack;  // The host's, or for `Event::NeverSet` a slot or one of `Unset`.
  u32 size = 0, code = 0;
  const Suspect *suspect = nullptr;
};

struct Twin : Registers {
  Unit own_unit;
  u64 generator[2];
  Origin origins[slot_count], unit_origin;
};

static Twin twins[workers + 1];
static Pair twin_weights[64];
static bool has_weight_marks;
static Origin weights_origin;
// Of the stacks and the scratch space: the bits in which the twins' memory differs, and why.
static u8 private_marks[private_bytes];
static Origin private_origins[private_bytes / 4];
static Visit private_visits[private_bytes / 4];
// Of the variables of the `.S` files.
static Visit variable_visits[IMAGE_END / 4];

// The bits that a twin gets changed. They make a large f16 or f32, whose sign changes from word to
// word, so that a `min` or a `max` over several cannot hide them all.
static u8 poison(u64 address) { return address % 2 && address & 4 ? 0xfb : 0x7b; }
constexpr u32 poisoned_word = 0x7b7b7b7b;

// The sign bits of those halves of a word that are nothing but poison, in memory or in a register.
static u32 unknown_signs(u32 marks) {
  const auto sign = [](u32 half) { return (half & 0x7f60) == 0x7b60 ? 0x8000u : 0; };
  return sign(marks >> 16) << 16 | sign(marks);
}

static Twin &twin() { return twins[id_of(*context)]; }

static Origin never_set(u64 what) { return {Event::NeverSet, nullptr, what}; }

// Makes the twin's accumulators, generator and weights the real ones.
static void copy_unit(Twin &to, const Context &from) {
  to.unit = &to.own_unit;
  to.own_unit = *from.unit;
  to.own_unit.generator = (u64 *)memcpy(to.generator, from.unit->generator, sizeof to.generator);
  to.own_unit.weights = twin_weights;
}

// Here all of this starts as zero, but on a chip it holds whatever an earlier vertex left.
static void mark_unset(const Context &fresh) {
  Twin &own = twins[id_of(fresh)];
  static_cast<Registers &>(own) = fresh;
  own.is_twin = true;
  const auto mark = [&](unsigned first, unsigned count) {
    for (unsigned slot = first; slot < first + count; ++slot) {
      // No two of a file are alike, so that they cannot cancel.
      own.slots[slot] ^= poisoned_word ^ (slot - first) * 0x10001;
      own.origins[slot] = never_set(slot);
    }
  };
  mark(0, 12);
  mark(AUX_SLOT, 8);
  copy_unit(own, fresh);
  for (u32 &accumulator : own.own_unit.accumulators) accumulator ^= poisoned_word;
  own.own_unit.tas ^= poisoned_word;
  own.unit_origin = never_set(Unset::Accumulators);

  const u32 offset = id_of(fresh) * private_stride, size = stack_bytes + scratch_bytes;
  memset(private_marks + offset, poison(0), size);
  for (u32 i = offset / 4; i < (offset + size) / 4; ++i) private_origins[i] = {};
}

static void set_register(Context &of, unsigned slot, u32 value) {
  of.slots[slot] = twins[id_of(of)].slots[slot] = value;
}

// The instruction that is issuing relies on a marked value.
static void report_use(const Origin &origin) {
  // A register that is used again is no new finding.
  static u64 last_run, last_address;
  if (last_run == vertex_runs && last_address == origin.address) return;
  last_run = vertex_runs, last_address = origin.address;

  const bool is_load = origin.event != Event::NeverSet;
  const u32 code = is_load ? origin.code : issuing->code;
  Record &record = finding_for(origin.event, code, origin.span, origin.address);
  if (!record.count) {
    add_frames(record);
    record.frames[0] = call_before(code);
    if (is_load) record.other_code = call_before(issuing->code);
    if (const Suspect *race = origin.suspect)
      record.other_worker = race->writer, record.other_code = call_before(race->store_code);
  }
  if (!is_load) return count_in(record, origin.address, origin.address, 1);
  const u64 last = origin.address + origin.size - 1;
  count_in(record, origin.address, last,
           element_at(origin.span, last) - element_at(origin.span, origin.address) + 1);
}

// A load or a store of the real pass, which the twin's pass completes.
struct Transfer {
  u32 address;
  u8 bytes[sizeof(Quad)];  // What the twin is to load, or what the real pass stores.
};
static Transfer transfers[3];

// The origins of the words that the real pass has loaded.
struct Loaded {
  unsigned slot;
  Origin origin;
};
static Loaded loaded_words[4];
static unsigned loaded_count;

// The origins of the marks on what an instruction reads.
struct Sources {
  bool has_mark;
  Origin any, address;  // The second is of a mark in the main file, if there is one.
  Origin by_word[4];    // For each word of a result, if there is a mark.
};
static Sources sources;

static void find_sources(const Op &op) {
  const Twin &own = twin();
  const Origin *any = nullptr, *address = nullptr, *by_word[4] = {};
  // The first operand counts last, since it may be only a value that is about to be replaced.
  for (unsigned turn = 1; turn <= op.operand_count; ++turn) {
    const unsigned position = turn % op.operand_count;
    const Operand &operand = op.operands[position];
    if (op.unread >> position & 1) continue;
    for (unsigned word = 0, slot = operand.from; word < operand.count; ++word, ++slot) {
      if (own.slots[slot] == context->slots[slot]) continue;
      if (!any) any = &own.origins[slot];
      if (!by_word[word]) by_word[word] = &own.origins[slot];
      if (!address && slot < AUX_SLOT) address = &own.origins[slot];
    }
  }
  // With no marked operand, a result can differ only through the weights or the accumulators.
  sources.has_mark = any;
  sources.any = any ? *any : has_weight_marks ? weights_origin : own.unit_origin;
  sources.address = address ? *address : sources.any;
  if (!any) return;
  for (unsigned word = 0; word < 4; ++word)
    sources.by_word[word] = by_word[word] ? *by_word[word] : sources.any;
}

// Gives an origin to each register that an instruction has changed.
static void pass_origins(const Op &op) {
  Twin &own = twin();
  const bool is_transfer = op.kind == Class::load || op.kind == Class::store;
  for (unsigned i = 0; i < op.operand_count; ++i) {
    if (!(op.written >> i & 1)) continue;
    for (unsigned word = 0, slot = op.operands[i].to; word < op.operands[i].count; ++word, ++slot) {
      if (own.slots[slot] == context->slots[slot]) continue;
      own.origins[slot] = !sources.has_mark ? sources.any
                          : is_transfer     ? sources.address
                                            : sources.by_word[word];
    }
  }
  for (unsigned i = 0; i < loaded_count; ++i)
    own.origins[loaded_words[i].slot] = loaded_words[i].origin;
}

// A marked source has gone into the accumulators, and a result is what they held before. They share
// one origin, and a load that merely ran ahead must not take the blame from a faulty one.
static void feed_unit(Twin &own) {
  const Origin earlier = own.unit_origin;
  if (sources.any.event != Event::OverRead || earlier.event == Event::NeverSet)
    own.unit_origin = sources.any;
  for (Origin &origin : sources.by_word) origin = earlier;
}

static bool has_same_outcome(const Op &op) {
  const Twin &own = twin();
  for (unsigned i = 0; i < op.operand_count; ++i) {
    const Operand &result = op.operands[i];
    if (op.written >> i & 1 &&
        memcmp(own.slots + result.to, context->slots + result.to, result.count * sizeof(u32)))
      return false;
  }
  return own.next == context->next;
}

// The twin's registers before an instruction, with the other sign for each that is only poison.
static bool flip_unknown_signs(const Op &op, Registers &flipped) {
  const Twin &own = twin();
  flipped = own;
  bool has_any = false;
  for (unsigned i = 0; i < op.operand_count; ++i) {
    const Operand &source = op.operands[i];
    if (op.unread >> i & 1) continue;
    for (unsigned slot = source.from; slot < source.from + source.count; ++slot) {
      const u32 signs = unknown_signs(own.slots[slot] ^ context->slots[slot]);
      flipped.slots[slot] = own.slots[slot] ^ signs;
      has_any |= signs != 0;
    }
  }
  return has_any;
}

// Poison of one sign can hide in a comparison, a `min` or a `max`, so the twin tries the other.
// The instruction must be one that draws nothing.
static void run_flipped(Op &op, Registers &flipped) {
  Twin &own = twin();
  Unit unit = own.own_unit;
  flipped.unit = &unit;
  op.run(flipped, op);
  own.next = flipped.next;
  for (unsigned i = 0; i < op.operand_count; ++i) {
    const Operand &result = op.operands[i];
    if (op.written >> i & 1)
      memcpy(own.slots + result.to, flipped.slots + result.to, result.count * sizeof(u32));
  }
}

// Runs one instruction in both passes.
static void run_checked(Op &op) {
  Twin &own = twin();
  find_sources(op);
  own.next = context->next;
  own.body = own.repeats = loaded_count = 0;
  // The twin's garbage must not trap, and the flags that it raises mean nothing.
  own.own_unit.control = context->unit->control & (op.kind == Class::arithmetic ? ~7 : ~0);
  own.own_unit.status = context->unit->status;
  Unit before;
  if (sources.has_mark) before = own.own_unit;
  Registers flipped;
  const bool can_flip = sources.has_mark &&
                        (op.kind == Class::arithmetic || op.kind == Class::branch) &&
                        flip_unknown_signs(op, flipped);
  const u64 draws = own.generator[0];
  op.run(*context, op);
  op.run(own, op);

  if (sources.has_mark && memcmp(&before, &own.own_unit, offsetof(Unit, control))) feed_unit(own);
  else if (can_flip && draws == own.generator[0] && has_same_outcome(op)) run_flipped(op, flipped);
  pass_origins(op);
  const bool takes_other_way =
      own.next != context->next || (own.body && own.repeats != context->repeats);
  if (op.kind == Class::branch && takes_other_way) {
    report_use(sources.any);
    own.slots[op.operands[0].from] = context->slots[op.operands[0].from];
  }
}

// Ends a bundle for the twin.
static void commit_twin(const Operand &result) {
  Twin &own = twin();
  for (unsigned word = 0; word < result.count; ++word) {
    own.slots[result.to + word] = own.slots[result_slot + word];
    if (own.slots[result_slot + word] != context->slots[result_slot + word])
      own.origins[result.to + word] = own.origins[result_slot + word];
  }
}
