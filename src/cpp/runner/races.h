// The fast form of the rule for races, which src/check/race.rs states and explains.
//
// Each word has room for its latest visit. Most words get no other in a run of a vertex, and so are
// never judged. A word that does gets a history, and its latest visit is judged when the turn ends.
// A hook runs before its store does, so the value is learnt afterwards, from the memory itself.
#pragma once

#include "findings.h"
#include "suspects.h"
#include "windows.h"

enum Manner : u64 { plain, fenced, volatile_access, atomic_access };

// A turn's number only ever grows, so what an earlier vertex left behind is harmless. Its low bits
// say whose turn it is, and in what manner it accesses memory.
using Turn = u64;
static Turn turn, first_turn;

static unsigned worker_of(Turn of) { return of & 7; }
static Manner manner_of(Turn of) { return Manner(of >> 3 & 3); }

static void begin_turn(Manner manner = plain) {
  end_quiet_turn();
  turn = ((turn >> 5) + 1) << 5 | manner << 3 | worker;
}

static u64 turns_so_far(Turn until) { return (until >> 5) - (first_turn >> 5); }

// The workers, and the supervisor of a vertex that is all assembly.
constexpr unsigned parties = workers + 1;

// For each party, the latest of its turns that something is known to follow.
struct Clock {
  Turn of[parties];

  void join(const Clock &other) {
    for (unsigned i = 0; i < parties; ++i) of[i] = of[i] > other.of[i] ? of[i] : other.of[i];
  }
};
static Clock clocks[parties];

// Some bytes of a word: each of them is 1, and the others are 0.
using Bytes = u32;
constexpr Bytes whole_word = 0x01010101;

static Bytes differing(u32 a, u32 b) {
  const u32 bits = a ^ b;
  return (((bits & 0x7f7f7f7f) + 0x7f7f7f7f) | bits) >> 7 & whole_word;
}
static unsigned first_of(Bytes bytes) { return __builtin_ctz(bytes) / 8; }

// The bits of each byte of a visit's `marks`. A byte is `rewritten` if it is being stored again,
// and has yet to be compared with `after`.
enum Mark { loaded, stored, varied, unset, rewritten };

struct Visit {
  Turn turn;
  u32 marks;
  // In a word's latest visit, the position of its history; in the history, that of the visit
  // before. Positions count from 1.
  u32 link;
  u32 before, after;
  u32 load_code, store_code;  // The low halves of return addresses.

  Bytes operator[](Mark mark) const { return marks >> mark & whole_word; }
  Bytes changes(u32 value) const {
    return (*this)[stored] & ((*this)[varied] | (*this)[unset] | differing(value, after));
  }
  u32 shape() const { return (*this)[loaded] | (*this)[stored] << 1 | changes(before) << 2; }
};

struct History {
  u64 word;
  Visit *latest;
  u32 earlier;  // The position of the newest of the other visits.
  bool is_pending, is_flag, has_race, has_subword_race;
  Clock released;
};

static List<History> histories;
static List<Visit> earlier_visits;
static u32 spare_visit;    // The first of those that no history holds.
static List<u32> pending;  // The histories whose latest visit is of this worker's run of turns.
static bool follows_fence[parties], stores_signals[parties];

static void begin_races() {
  begin_turn();
  first_turn = turn;
  histories.count = earlier_visits.count = spare_visit = 0;
  for (unsigned i = 0; i < parties; ++i) {
    follows_fence[i] = stores_signals[i] = false;
    clocks[i] = {};
  }
}

// The code address of the call that returns to an address with this low half, or of assembly.
static u64 call_before(u32 low_half) {
  if (is_assembly(low_half)) return assembly_address(low_half);
  for (const Library *library = libraries; library < libraries + library_count; ++library) {
    const u64 address = library->base + u32(low_half - library->base);
    if (address < library->end) return code_address(address - 1);
  }
  return 0;
}

// One side of a race.
struct Party {
  const Visit &visit;
  u32 code;
};

// The finding points at `blamed`.
static void report_race(u64 event, History &history, Party blamed, Party other, Bytes bytes) {
  const bool is_of_parts = event == Event::SubwordRace;
  if (history.has_race || (is_of_parts && history.has_subword_race)) return;
  (is_of_parts ? history.has_subword_race : history.has_race) = true;

  static u64 last_job = NONE, last_element;  // An element may have two words.
  for (unsigned byte = first_of(bytes); byte < 4; ++byte) {
    if (!(bytes >> 8 * byte & 1)) continue;
    const u64 address = history.word + byte;
    const Span *span = span_at(address);
    const u64 element =
        span ? span->begin + element_at(span, address) * span->element_size : history.word;
    if (!is_of_parts) {
      if (last_job == first_turn && last_element == element) continue;
      last_job = first_turn, last_element = element;
    }
    Record &record = finding_for(event, blamed.code, span, address);
    if (!record.count) {
      record.worker = worker_of(blamed.visit.turn);
      record.frames[0] = call_before(blamed.code);
      record.other_worker = worker_of(other.visit.turn);
      record.other_code = call_before(other.code);
      record.values[0] = other.visit.after;
      record.values[1] = blamed.visit.after;
      record.detail = history.word + first_of(other.visit[stored]);
    }
    count_in(record, address, address, 1);
    if (is_of_parts) return;
  }
}

// Gives whether it is a finding already.
static bool report_load_race(History &history, const Visit &loading, Party storing, Bytes bytes) {
  if (!bytes) return false;
  if (!is_assembly(loading.load_code)) {
    report_race(Event::LoadRace, history, {loading, loading.load_code}, storing, bytes);
    return true;
  }
  if (!is_replaying) {
    suspects.add({turns_so_far(loading.turn), history.word, bytes, worker_of(storing.visit.turn),
                  storing.code});
  }
  return false;
}

static void find_conflict(History &history, const Visit &earlier, const Visit &later,
                          Bytes restored) {
  const Manner first = manner_of(earlier.turn), second = manner_of(later.turn);
  const bool are_signals = first != plain && second != plain;
  if (are_signals && (first == atomic_access || second == atomic_access)) return;
  const Party earlier_store{earlier, earlier.store_code}, later_store{later, later.store_code};

  const Bytes disagree = earlier[varied] | later[varied] | differing(earlier.after, later.after);
  if (const Bytes bytes = earlier[stored] & later[stored] & disagree)
    return report_race(Event::Race, history, later_store, earlier_store, bytes);

  if (!are_signals && second != fenced) {
    const Bytes loaded_first = earlier[loaded] & later.changes(earlier.before);
    const Bytes loaded_last = later[loaded] & ~restored & earlier.changes(earlier.before);
    if (report_load_race(history, earlier, later_store, loaded_first)) return;
    if (report_load_race(history, later, earlier_store, loaded_last)) return;
  }

  if (!earlier[stored] || !later[stored]) return;
  if (const Bytes bytes = later[stored] & ~earlier[stored])
    return report_race(Event::SubwordRace, history, later_store, earlier_store, bytes);
  if (const Bytes bytes = earlier[stored] & ~later[stored])
    return report_race(Event::SubwordRace, history, earlier_store, later_store, bytes);
}

// Learns what a visit's stores so far have left in its word.
static void settle(Visit &visit, u64 word) {
  const u32 value = *(u32 *)word;
  visit.marks |= (visit[rewritten] & differing(visit.after, value)) << varied;
  visit.marks &= ~(whole_word << rewritten);
  visit.after = value;
}

static void judge_latest(History &history) {
  Visit &visit = *history.latest;
  settle(visit, history.word);
  if (!history.is_pending) return;
  history.is_pending = false;
  Bytes restored = 0;
  for (u32 *link = &history.earlier; *link;) {
    Visit &earlier = earlier_visits[*link - 1];
    const unsigned other = worker_of(earlier.turn);
    if (other == worker || earlier.turn <= clocks[worker].of[other]) restored |= earlier[stored];
    else find_conflict(history, earlier, visit, restored);

    if (other == worker && manner_of(earlier.turn) == manner_of(visit.turn) &&
        earlier.shape() == visit.shape()) {
      const u32 redundant = *link;
      *link = earlier.link;
      earlier.link = spare_visit;
      spare_visit = redundant;
    } else {
      link = &earlier.link;
    }
  }
}

// Must come before another worker runs, and before this one's clock changes.
static void judge_pending() {
  for (const u32 position : pending) {
    if (histories[position - 1].is_pending) judge_latest(histories[position - 1]);
  }
  pending.count = 0;
}

// Of a word that has been visited in this run of the vertex.
static History &history_of(Visit &latest, u64 word) {
  if (!latest.link) latest.link = histories.add({word, &latest}) + 1;
  return histories[latest.link - 1];
}

static void acquire(const Visit &latest) {
  if (latest.turn < first_turn || !latest.link) return;
  Clock clock = clocks[worker];
  clock.join(histories[latest.link - 1].released);
  clock.of[worker] = clocks[worker].of[worker];
  if (!memcmp(&clock, &clocks[worker], sizeof clock)) return;
  judge_pending();
  clocks[worker] = clock;
  begin_turn();
}

// After this turn, which is a signal, has stored to the word.
static void release(Visit &latest, u64 word) {
  History &history = history_of(latest, word);
  history.is_flag |= manner_of(turn) == fenced;
  clocks[worker].of[worker] = turn;
  history.released.join(clocks[worker]);
}

// Moves a word's latest visit into its history, to make room for this turn's.
NEVER_INLINE void revisit(Visit &latest, u64 word, bool loads) {
  History &history = history_of(latest, word);
  if (loads && history.is_flag && manner_of(turn) == plain) acquire(latest);
  judge_latest(history);
  Visit earlier = latest;
  earlier.link = history.earlier;
  if (spare_visit) {
    history.earlier = spare_visit;
    spare_visit = earlier_visits[spare_visit - 1].link;
    earlier_visits[history.earlier - 1] = earlier;
  } else {
    history.earlier = earlier_visits.add(earlier) + 1;
  }
  history.is_pending = true;
  pending.add(latest.link);
  latest = {turn, 0, latest.link, *(u32 *)word};
}

// Whether `visit` could be made this turn's without a history.
ALWAYS_INLINE bool enter_quickly(Visit &visit, u64 word) {
  if (visit.turn == turn) return true;
  if (visit.turn >= first_turn) return false;
  visit.turn = turn;
  visit.marks = visit.link = 0;
  visit.before = *(u32 *)word;
  return true;
}

ALWAYS_INLINE void mark_load(Visit &visit, u64 code, Bytes bytes) {
  const Bytes news = bytes & ~(visit.marks >> loaded | visit.marks >> stored);
  if (!news) return;
  visit.marks |= news << loaded;
  visit.load_code = code;
}

// `unwritten` are those of the bytes that have no content yet.
ALWAYS_INLINE void mark_store(Visit &visit, u64 code, u64 word, Bytes bytes, Bytes unwritten) {
  if (const Bytes again = bytes & visit.marks >> stored & ~(visit.marks >> varied)) {
    settle(visit, word);
    visit.marks |= again << rewritten;
  }
  visit.marks |= bytes << stored | unwritten << unset;
  visit.store_code = code;
}
