// Finds the span of an address, and folds the checker's findings. tilesim words them.
#pragma once

#include "report.h"

static const Span *first_span(const Job &of = *job) { return table<Span>(of.spans); }
static const Span *end_span(const Job &of = *job) { return first_span(of) + of.span_count; }

// The first of the job's spans that begins past `address`.
static const Span *span_after(u64 address) {
  const Span *low = first_span(), *high = end_span();
  while (low < high) {
    const Span *middle = low + (high - low) / 2;
    if (middle->begin <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The job's span that holds `address`. Where they overlap, an output goes before an input, and
// that before an earlier vertex's.
static const Span *span_at(u64 address) {
  const Span *found = nullptr;
  for (const Span *span = span_after(address); span-- > first_span() && span->reach > address;) {
    if (address - span->begin >= span->size) continue;
    if (span->access == Access::Writable) return span;
    if (!found || span->access != Access::Kept) found = span;
  }
  return found;
}

// The position of the element that holds `address`, which may lie outside the span.
static int64_t element_at(const Span *span, u64 address) {
  if (!span) return address / 4;
  const int64_t offset = address - span->begin, size = span->element_size;
  return offset >= 0 ? offset / size : (offset - size + 1) / size;
}

// The record for what the instruction before `code` does in `span`, or outside all spans if that is
// null. A new one has no count yet.
static Record &finding_for(u64 event, u64 code, const Span *span, u64 address) {
  const u64 position = span ? span - first_span() : NONE;
  for (Finding *known = findings + finding_count; known-- > findings;) {
    Record &record = known->record;
    if (known->code == code && record.event == event && record.job == job->id &&
        record.span == position)
      return record;
  }
  if (finding_count == finding_limit) send_findings();
  Record record = record_of(event);
  record.span = position;
  record.address = record.lowest = record.highest = address;
  findings[finding_count] = {code, record};
  return findings[finding_count++].record;
}

static void count_in(Record &record, u64 lowest, u64 highest, u64 count) {
  if (lowest < record.lowest) record.lowest = lowest;
  if (highest > record.highest) record.highest = highest;
  record.count += count;
}

// Counts each element of the access that is under way.
NEVER_INLINE void find(u64 event, u64 code, const Span *span, u64 address, u64 size) {
  Record &record = finding_for(event, code, span, address);
  if (!record.count) add_frames(record);
  const u64 last = address + size - 1;
  count_in(record, address, last, element_at(span, last) - element_at(span, address) + 1);
}
