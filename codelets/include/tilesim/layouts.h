// The compact layouts that the target has, by which code chooses those of its fields.
#pragma once

#ifdef __IPU__
#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1
#define VECTORLIST_AVAIL_DELTANELEMENTS 1
#if TILESIM_ARCH == 1
#define VECTOR_AVAIL_SCALED_PTR32 1
#define VECTOR_AVAIL_SCALED_PTR64 1
#define VECTORLIST_AVAIL_DELTAN 1
#endif
#endif
