/* Taking back the memory that a library's constructors filled with nothing but zeros. */
#pragma once

/* Only for a library that has just been loaded, and that no other thread can be using. */
void release_zero_pages(void *library);
