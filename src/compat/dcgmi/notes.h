/* Scripts merge both streams and parse the result, so under -j the notes must stay out of it. */
#pragma once

/* Unless standard error is a terminal, holds back what this process and its children write to it.
 */
void notes_hold(void);

/* Says that JSON was printed, after which the held notes are never shown. */
void notes_drop(void);

/* Gives standard error back. The notes are shown if they explain a failure that has no JSON. */
void notes_release(int outcome);
