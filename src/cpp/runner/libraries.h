// Loads the compiled codelet files, and finds their globals.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include "memory.h"

// Any loaded file, the C library's too.
struct Image {
  u64 begin, size;
};
static List<Image> images;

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
  images.add({image->dlpi_addr, end - image->dlpi_addr});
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
    if (loaded == before) stop(record_of(Event::CannotLoad), dlerror());
    before = loaded;
    for (unsigned i = 0; i < count; ++i) {
      loading = &libraries[i];
      if (loading->path || !dlopen(paths[i], RTLD_LAZY | RTLD_GLOBAL)) continue;
      loading->path = paths[i];
      ++loaded;
    }
  }
  dl_iterate_phdr(note_image, nullptr);
}
