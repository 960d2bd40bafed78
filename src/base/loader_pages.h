/* Loading touches every library's symbols, relocations and constructors, used or not. */
#pragma once

/* Unmaps the libraries' read-only pages. Those that are needed again come back from the file. */
void release_loader_pages(void);
