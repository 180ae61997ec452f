/* One line on standard error that says what a long run is doing. It shows only on a terminal, after a second. */
#pragma once

/* The text must last. What it holds in parentheses is left out. Returns the step that it replaces. */
const char *progress_step(const char *text);
/* Erases the line until the next step. Call it before printing. */
void progress_pause(void);
