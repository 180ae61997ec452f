/* In a long program, kernels read stand-ins in place of their buffers. Those that differ only in their buffers so have
   the same formulas, and share one body. */
#pragma once

#include "schedule/statement.h"

/* Without these, the rest does nothing. */
void sharing_begin(void);
void sharing_end(void);

void sharing_open_kernel(void);
/* The buffer itself, unless a kernel is open. */
Buffer *stand_in_for(Buffer *buffer);
/* Replaces the body by an equal one if there is any. Returns the buffers that its stand-ins are for. */
BufferList sharing_close_kernel(Block *body);
