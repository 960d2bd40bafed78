/* Taking back the memory that a library's start-up filled with nothing but zeros. */
#pragma once

/* Only for a library that has just been loaded or started, and that no other thread can be using.
 */
void release_zero_pages(void *library);
